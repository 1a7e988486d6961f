#pragma once

#include "app/files/background_work.h"
#include "app/files/file_watch.h"

class QMenu;

namespace ty::ui {
class OfferBar;
} // namespace ty::ui

namespace ty::app {

/// Which file the document is, and everything that opens or saves one. A failure is shown, and leaves the
/// document as it was.
class DocumentFiles : public QObject {
    Q_OBJECT

public:
    /// The bar tells of what others do to the file.
    DocumentFiles(ui::Document& document, ui::LiveRun& live, BackgroundWork& work, ui::OfferBar& bar);

    /// These ask first when there are unsaved changes.
    void startNew();
    bool open(const QString& path);
    void chooseAndOpen();
    bool openExample(const QString& name = "early-exit.tyard");

    /// Opens a copy as unsaved changes to the file that it was made from, which then had this fingerprint.
    bool openUnsaved(const QString& copy, const QString& displayName, const QString& savePath,
                     const QString& fingerprint);

    /// They return whether the document is now saved.
    bool save();
    bool saveAs();

    /// As ONNX. The document stays what it was, saved or not.
    void exportModel();
    void exportSelection();

    /// Each takes the int8 graph that was made from the document.
    void exportQuantised(const Graph& quantised);
    void openQuantised(const Graph& quantised);

    /// Of the body that is on the canvas.
    void exportPicture();

    /// Offers to save, and returns whether the document may be closed.
    bool mayDiscard();

    QString displayName() const { return displayName_; }
    const QString& savePath() const { return savePath_; }
    const QString& fingerprint() const { return watch_.fingerprint(); }
    QString stem() const;

    /// The latest first.
    static QStringList recentFiles();
    void fillRecentMenu(QMenu& menu);

signals:
    void renamed();
    void exampleOpened();

private:
    bool load(const QString& path);
    bool replaceDocument(const QString& title, const std::function<Model(const Progress&)>& read);
    bool mayOverwrite();
    bool write(const QString& path);
    void exportAs(const QString& title, const QString& suggestedStem, const Model& model);
    void setFile(const QString& displayName, const QString& savePath);

    ui::Document& document_;
    ui::LiveRun& live_;
    BackgroundWork& work_;
    ui::OfferBar& bar_;
    FileWatch watch_;
    QString displayName_ = "Untitled";
    QString savePath_; ///< Empty for what must be saved under a new name: an import, an example, a new model.
};

} // namespace ty::app
