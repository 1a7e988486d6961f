#pragma once

#include "app/files/document_files.h"

#include <QSocketNotifier>
#include <QTemporaryDir>

namespace ty::app {

/// Opens the models that another program sends, as Python's show() does. That program writes each path as a
/// percent-encoded line. It may save a model in a new subfolder of folder(), which is removed once it is
/// read.
class Inbox : public QObject {
    Q_OBJECT

public:
    /// Reads the paths from `descriptor` until its end. Throws Error if it cannot make its folder.
    Inbox(int descriptor, ui::Document& document, DocumentFiles& files, ui::OfferBar& bar, QObject* parent);

    QString folder() const { return folder_.path(); }

signals:
    void opened();
    /// The user wants the open model compared with this one, which it has replaced.
    void comparisonWanted(const ty::Graph& before, const QString& name);

private:
    void read();
    void offerLatest();
    void openLatest();
    bool isInFolder(const QString& path) const;
    void forgetLatest();

    ui::Document& document_;
    DocumentFiles& files_;
    ui::OfferBar& bar_;
    QTemporaryDir folder_;
    QSocketNotifier notifier_;
    QTimer offerTimer_;
    QByteArray unfinishedLine_;
    QString latest_; ///< Sent, but not opened yet.
};

} // namespace ty::app
