#pragma once

#include "app/files/document_files.h"

#include <QLockFile>
#include <QThreadPool>

namespace ty::ui {
class OfferBar;
} // namespace ty::ui

namespace ty::app {

/// Keeps a copy of unsaved work, and offers the copies that windows which did not close have left. Each
/// window has a folder of its own, and holds its lock for as long as it lives.
class Recovery : public QObject {
public:
    Recovery(ui::Document& document, ui::LiveRun& live, DocumentFiles& files, ui::OfferBar& bar);

    /// Removes its copy: whoever closes the window has been asked about saving.
    ~Recovery() override;

    /// The newest, and after each answer the next.
    void offerAbandoned();

private:
    void update();
    void write(const Model& model, const std::string& about);
    void restore(const QString& folder);

    ui::Document& document_;
    ui::LiveRun& live_;
    DocumentFiles& files_;
    ui::OfferBar& bar_;
    QString folder_;
    QLockFile lock_;
    QTimer settling_;
    QTimer overdue_; ///< Edits that never pause are kept too.
    bool isWriting_ = false;
    bool hasWarned_ = false;

    std::unique_ptr<QLockFile> offeredLock_; ///< So that no other window offers the same.
    QStringList passedOver_;
    QStringList restored_; ///< These go once this window has a copy of its own.
    QThreadPool writer_;
};

} // namespace ty::app
