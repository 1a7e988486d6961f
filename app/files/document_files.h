#pragma once

#include "app/files/background_work.h"
#include "app/files/file_watch.h"

class QMenu;

namespace ty::ui {
class OfferBar;
} // namespace ty::ui

namespace ty::app {

/// Tracks the document's file, and opens, saves and exports it. A failure is shown to the user, and leaves
/// the document as it was.
class DocumentFiles : public QObject {
    Q_OBJECT

public:
    /// `bar` notifies the user when another program changes or removes the file.
    DocumentFiles(ui::Document& document, ui::LiveRun& live, BackgroundWork& work, ui::OfferBar& bar);

    /// These ask first when there are unsaved changes.
    void startNew();
    bool open(const QString& path);
    void chooseAndOpen();
    bool openExample(const QString& name = "early-exit.tyard");

    /// Opens a file that is about to be removed, so saving will ask for a name.
    bool openCopy(const QString& path);

    /// Opens the recovery file `copy` as unsaved changes to `savePath`. `fingerprint` is the fingerprint that
    /// `savePath` had when the copy was made.
    bool openUnsaved(const QString& copy, const QString& displayName, const QString& savePath,
                     const QString& fingerprint);

    /// save() and saveAs() return whether the document was saved.
    bool save();
    bool saveAs();

    /// These export as ONNX. They do not change the document's file or mark it as saved.
    void exportModel();
    void exportForRawData(); ///< With its preprocessing as nodes.
    void exportSelection();

    /// Each takes the int8 graph that was made from the document.
    void exportQuantised(const Graph& quantised);
    void openQuantised(const Graph& quantised);

    void exportShrunk(const Graph& candidate);

    /// Does nothing for an empty path.
    void exportTo(const QString& path, const Model& model);

    /// Exports a PyTorch module, with its weights beside it.
    void exportCode();
    /// Exports a picture of the body that the canvas shows.
    void exportPicture();

    /// Offers to save, and returns whether the document may be closed.
    bool mayDiscard();

    QString displayName() const { return displayName_; }
    const QString& savePath() const { return savePath_; }
    const QString& fingerprint() const { return watch_.fingerprint(); }
    QString stem() const;

    /// The most recent file comes first.
    static QStringList recentFiles();
    void fillRecentMenu(QMenu& menu);

signals:
    void renamed();
    void exampleOpened();

    /// An ONNX model or a recording has been opened.
    void imported();

private:
    bool load(const QString& path);
    bool replaceDocument(const QString& title, const std::function<Model(const Progress&)>& read);
    bool mayOverwrite();
    bool write(const QString& path);
    QString quantisedStem(const Graph& quantised) const;
    void exportAs(const QString& title, const QString& suggestedStem, const Model& model);
    void setFile(const QString& displayName, const QString& savePath);

    ui::Document& document_;
    ui::LiveRun& live_;
    BackgroundWork& work_;
    ui::OfferBar& bar_;
    FileWatch watch_;
    QString displayName_ = "Untitled";
    QString savePath_; ///< Empty if saving must ask for a name, as for an import, an example or a new model.
};

} // namespace ty::app
