// The part of DocumentFiles that writes other formats, and leaves the document as it is.

#include "app/window/dialogs.h"
#include "app/window/document_files.h"
#include "engine/core/text.h"
#include "engine/io/model_file.h"
#include "engine/ir/extraction.h"
#include "engine/ops/builtin.h"
#include "widgets/canvas/picture.h"
#include "widgets/charts/plain_text.h"

#include <QFileInfo>

namespace ty::app {

void DocumentFiles::exportModel() {
    // The name that it was imported from is not offered, so that Enter never replaces the original.
    const bool isImport = extensionOf(toPath(displayName_)) == onnxExtension;
    exportAs("Export as ONNX", isImport ? stem() + "-edited" : stem(), Model(document_.model()));
}

void DocumentFiles::exportSelection() {
    Model part{.metadata = document_.model().metadata};
    try {
        part.graph = extractSelection(document_.graph(), builtinOperators(), document_.selection().nodes);
    } catch (const Error& error) {
        report(work_.window(), "The selection cannot be a model of its own.", error.what());
        return;
    }
    exportAs("Export the selection as ONNX", stem() + "-part", part);
}

void DocumentFiles::exportPicture() {
    const QString path =
        chooseFileToSave(work_.window(), "Export a picture",
                         {"SVG drawing (*.svg)", "PNG image (*.png)", "PDF document (*.pdf)"}, stem());
    if (path.isEmpty())
        return;
    try {
        ui::savePicture(toPath(path), document_.model(), document_.scope());
        emit document_.noticed("Exported " + QFileInfo(path).fileName() + ".");
    } catch (const std::exception& error) {
        report(work_.window(), "No picture was exported.", error.what());
    }
}

void DocumentFiles::exportQuantised(const QString& path) {
    Model model{.metadata = document_.model().metadata};
    if (work_.read("Reading the int8 model", "Nothing was exported.",
                   [&](const Progress&) { model.graph = loadModel(toPath(path), builtinOperators()).graph; }))
        exportAs("Export the int8 model", stem() + "-int8", model);
}

void DocumentFiles::exportAs(const QString& title, const QString& suggestedStem, const Model& model) {
    const QString path = chooseFileToSave(work_.window(), title, {"ONNX models (*.onnx)"}, suggestedStem);
    const QString name = QFileInfo(path).fileName();
    Texts warnings;
    if (path.isEmpty() || !work_.write("Exporting " + name, "Nothing was exported.",
                                       [&] { warnings = saveModel(toPath(path), model); }))
        return;
    if (warnings.empty())
        emit document_.noticed("Exported " + name + ".");
    else
        report(work_.window(), "Exported " + name + ", with warnings.", ui::toQt(join(warnings, "\n")));
}

} // namespace ty::app
