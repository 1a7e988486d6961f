#pragma once

#include "app/files/document_files.h"

#include <QLockFile>
#include <QThreadPool>

namespace ty::ui {
class OfferBar;
} // namespace ty::ui

namespace ty::app {

/// Autosaves unsaved work, and offers to restore the copies left by windows that crashed. Each window has its
/// own folder, which it keeps locked until it closes.
class Recovery : public QObject {
public:
    Recovery(ui::Document& document, ui::LiveRun& live, DocumentFiles& files, ui::OfferBar& bar);

    /// Removes this window's copy, since the user has already been asked about saving.
    ~Recovery() override;

    /// Offers to restore the newest abandoned copy, and the next one after each answer.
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
    QTimer debounceTimer_;
    QTimer deadlineTimer_; ///< Forces a save when continuous editing keeps restarting `debounceTimer_`.
    bool isWriting_ = false;
    bool hasWarned_ = false;

    /// Locks the copy on offer, so that no other window offers it too.
    std::unique_ptr<QLockFile> offeredLock_;
    QStringList alreadyOffered_;
    /// The folders that were restored. They are deleted once this window has its own copy.
    QStringList restored_;
    QThreadPool writer_;
};

} // namespace ty::app
