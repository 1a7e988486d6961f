// The part of DocumentFiles that writes other formats, and leaves the document as it is.

#include "app/files/dialogs.h"
#include "app/files/document_files.h"
#include "engine/core/text.h"
#include "engine/data/inputs/raw_inputs.h"
#include "engine/edit/extraction.h"
#include "engine/io/model_file.h"
#include "engine/io/pytorch/code/code_export.h"
#include "engine/ops/builtin.h"
#include "widgets/canvas/picture.h"
#include "widgets/common/plain_text.h"

#include <QFileInfo>
#include <QRegularExpression>

namespace ty::app {

void DocumentFiles::exportModel() {
    // The name that it was imported from is not offered, so that Enter never replaces the original.
    const bool isImport = extensionOf(toPath(displayName_)) == onnxExtension;
    exportAs("Export as ONNX", isImport ? stem() + "-edited" : stem(), Model(document_.model()));
}

void DocumentFiles::exportForRawData() {
    Model model = document_.model();
    try {
        spellOutPreparation(model.graph);
    } catch (const Error& error) {
        report(work_.window(), "Its preprocessing cannot be exported as nodes.", error.what());
        return;
    }
    exportAs("Export with the preprocessing as nodes", stem() + "-raw", model);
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

void DocumentFiles::exportCode() {
    // Python can import only a file whose name is an identifier.
    const QString suggested = stem().replace(QRegularExpression("\\W"), "_");
    const QString path =
        chooseFileToSave(work_.window(), "Export as PyTorch code", {"Python files (*.py)"}, suggested);
    if (path.isEmpty())
        return;
    const QFileInfo weights(ui::toQt(weightsBesideCode(toPath(path)).string()));
    if (!weights.exists() ||
        confirm(work_.window(), "Replace the weights",
                "The weights go into " + weights.fileName() + ", which exists already.", "Replace"))
        exportTo(path, Model(document_.model()));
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

QString DocumentFiles::quantisedStem(const Graph& quantised) const {
    const bool hasBlocks = std::ranges::any_of(quantised.nodes(), [](const Node& node) {
        return builtinOperators().traitsOf(node).quantised == QuantisedRole::BlockQuantisedLayer;
    });
    return stem() + (hasBlocks ? "-4bit" : "-int8");
}

void DocumentFiles::exportQuantised(const Graph& quantised) {
    exportAs("Export the quantised model", quantisedStem(quantised),
             {.graph = quantised, .metadata = document_.model().metadata});
}

void DocumentFiles::exportShrunk(const Graph& candidate) {
    exportAs("Export the candidate", stem() + "-small",
             {.graph = candidate, .metadata = document_.model().metadata});
}

void DocumentFiles::exportAs(const QString& title, const QString& suggestedStem, const Model& model) {
    exportTo(chooseFileToSave(work_.window(), title, {"ONNX models (*.onnx)"}, suggestedStem), model);
}

void DocumentFiles::exportTo(const QString& path, const Model& model) {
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
