#include "app/window/document_files.h"

#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "widgets/charts/plain_text.h"
#include "widgets/model/layered_layout.h"

#include <QApplication>
#include <QFileDialog>
#include <QMenu>
#include <QMessageBox>
#include <QScopeGuard>
#include <QSettings>

namespace ty::app {
namespace {

constexpr auto recentKey = "recentFiles";
constexpr int maxRecentFiles = 10;

Path toPath(const QString& path) { return QFileInfo(path).filesystemFilePath(); }

QStringList recentFiles() { return QSettings().value(recentKey).toStringList(); }

void remember(const QString& path) {
    const QString absolute = QFileInfo(path).absoluteFilePath();
    QStringList recent = recentFiles();
    recent.removeAll(absolute);
    recent.prepend(absolute);
    QSettings().setValue(recentKey, recent.mid(0, maxRecentFiles));
}

QDir lastFolder() {
    return recentFiles().isEmpty() ? QDir::current() : QFileInfo(recentFiles().first()).dir();
}

/// Returns the cause if it fails.
std::optional<QString> attemptWithWaitCursor(const std::function<void()>& work) {
    QApplication::setOverrideCursor(Qt::WaitCursor);
    const auto restore = qScopeGuard(QApplication::restoreOverrideCursor);
    try {
        work();
        return std::nullopt;
    } catch (const std::bad_alloc&) {
        return "There is not enough memory.";
    } catch (const std::exception& error) {
        return error.what();
    }
}

} // namespace

void DocumentFiles::startNew() {
    if (!mayDiscard())
        return;
    document_.replace({});
    setFile("Untitled", {});
}

std::optional<Model> DocumentFiles::load(const QString& path) {
    Model model;
    const std::optional<QString> failure = attemptWithWaitCursor([&] {
        model = loadModel(toPath(path), builtinOperators());
        ui::placeUnplaced(model);
    });
    if (failure)
        report("The model could not be opened.", *failure);
    return failure ? std::nullopt : std::optional(std::move(model));
}

bool DocumentFiles::open(const QString& path) {
    // Asking comes first, since the save that it offers may be to this very file.
    std::optional<Model> model = mayDiscard() ? load(path) : std::nullopt;
    if (!model)
        return false;
    document_.replace(std::move(*model));
    remember(path);
    setFile(QFileInfo(path).fileName(),
            extensionOf(toPath(path)) == documentExtension ? QFileInfo(path).absoluteFilePath() : QString());
    return true;
}

void DocumentFiles::chooseAndOpen() {
    const QString path = QFileDialog::getOpenFileName(&window_, "Open a model", lastFolder().path(),
                                                      "Models (*.tyard *.onnx);;All files (*)");
    if (!path.isEmpty())
        open(path);
}

bool DocumentFiles::openExample(const QString& name) {
    std::optional<Model> model =
        mayDiscard()
            ? load(QApplication::applicationDirPath() + "/" TENSORYARD_EXAMPLES_FROM_PROGRAM "/" + name)
            : std::nullopt;
    if (!model)
        return false;
    document_.replace(std::move(*model));
    setFile(name, {});
    emit exampleOpened();
    return true;
}

bool DocumentFiles::save() { return savePath_.isEmpty() ? saveAs() : write(savePath_); }

bool DocumentFiles::saveAs() {
    const QString extension = ui::toQt(documentExtension);
    QFileDialog dialog(&window_, "Save the document", {}, "Tensoryard documents (*" + extension + ")");
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix(extension);
    dialog.setDirectory(savePath_.isEmpty() ? lastFolder() : QFileInfo(savePath_).dir());
    dialog.selectFile(QFileInfo(displayName_).completeBaseName() + extension);
    if (dialog.exec() != QDialog::Accepted)
        return false;
    // The dialog adds no suffix to a name with a dot in it, such as model-v1.2.
    const QString chosen = dialog.selectedFiles().first();
    const bool lacksSuffix =
        !chosen.endsWith(extension, Qt::CaseInsensitive) && !QFileInfo::exists(chosen + extension);
    return write(lacksSuffix ? chosen + extension : chosen);
}

bool DocumentFiles::write(const QString& path) {
    if (const std::optional<QString> failure =
            attemptWithWaitCursor([&] { saveModel(toPath(path), document_.model()); })) {
        report("The document could not be saved. Your edits are still here.", *failure);
        return false;
    }
    document_.history().setClean();
    remember(path);
    setFile(QFileInfo(path).fileName(), path);
    return true;
}

bool DocumentFiles::mayDiscard() {
    if (document_.history().isClean())
        return true;
    QMessageBox box(QMessageBox::NoIcon, "Unsaved changes",
                    QString("Save the changes to %1?").arg(displayName_),
                    QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, &window_);
    box.setTextFormat(Qt::PlainText);
    box.setDefaultButton(QMessageBox::Save);
    const int answer = box.exec();
    return answer == QMessageBox::Discard || (answer == QMessageBox::Save && save());
}

void DocumentFiles::fillRecentMenu(QMenu& menu) {
    menu.clear();
    for (const QString& path : recentFiles())
        menu.addAction(
            QString(path).replace("&", "&&"), this, [this, path] { open(path); }, Qt::QueuedConnection);
    if (menu.isEmpty())
        menu.addAction("No recent files")->setEnabled(false);
}

void DocumentFiles::setFile(const QString& displayName, const QString& savePath) {
    displayName_ = displayName;
    savePath_ = savePath;
    emit renamed();
}

void DocumentFiles::report(const QString& headline, const QString& cause) {
    auto* box = new QMessageBox(QMessageBox::NoIcon, "Tensoryard", headline + "\n\n" + cause, QMessageBox::Ok,
                                &window_);
    box->setTextFormat(Qt::PlainText);
    box->setTextInteractionFlags(Qt::TextSelectableByMouse);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

} // namespace ty::app
