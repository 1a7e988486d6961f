#include "app/files/file_drops.h"

#include "app/files/dialogs.h"
#include "engine/data/data_set.h"
#include "engine/data/inputs/input_files.h"
#include "engine/data/inputs/sound_inputs.h"
#include "engine/data/inputs/text_inputs.h"
#include "engine/io/model_file.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/control/preparation.h"
#include "engine/report/recording.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/common/plain_text.h"

#include <QDir>
#include <QDropEvent>
#include <QFileInfo>
#include <QMimeData>

namespace ty::app {
namespace {

/// Returns the dropped paths in sorted order, or none if any URL is not a local file.
QStringList droppedFiles(const QMimeData& data) {
    QStringList paths;
    for (const QUrl& url : data.urls())
        paths << url.toLocalFile();
    paths.sort();
    return paths.contains(QString()) ? QStringList() : paths;
}

/// The model that a dropped path stands for: itself, or the one in a folder. Empty for anything else.
QString modelAt(const QString& path) {
    const std::string kind = extensionOf(toPath(path));
    if (kind == documentExtension || kind == onnxExtension || kind == ggufExtension ||
        kind == recordingExtension)
        return path;
    return QDir::cleanPath(QFile::decodeName(modelInFolder(toPath(path)).c_str()));
}

/// The only Input that the file could be for.
std::optional<NodeId> likelyInputFor(const Graph& graph, const Path& file) {
    std::vector<const Node*> inputs = graph.nodesOf(own::input);
    std::erase_if(inputs, [](const Node* input) { return input->hasInput(0); });
    if (inputs.size() > 1 && extensionOf(file) == ".json")
        return inputs[0]->id;
    if (inputs.size() > 1) {
        std::erase_if(inputs, [&](const Node* input) {
            const bool takesPhotos =
                ops::mayHoldPixels(*input) && ops::settingOf<Shape>(*input, "shape").size() == 4;
            return !(isPictureFile(file) && takesPhotos) &&
                   !(isSoundFile(file) && input->attributes.contains("sample_rate"));
        });
    }
    return inputs.size() == 1 ? std::optional(inputs[0]->id) : std::nullopt;
}

/// Whether a file or folder holds many samples, rather than the value of one Input.
bool isDataSet(const Graph& graph, const Path& path) {
    if (extensionOf(path) == ".txt")
        return textInputOf(graph) || !graph.nodesOf(own::embedding).empty();
    if (isCsvFile(path))
        return likelyInputFor(graph, path) || graph.nodesOf(own::input).empty() || textInputOf(graph);
    if (extensionOf(path) != ".npz")
        return std::filesystem::is_directory(path);
    try {
        return std::ranges::any_of(listTensors(path), [](const std::string& name) {
            return name == "y" || name == "y_train" || name == "labels";
        });
    } catch (const Error&) {
        return false; // The Input that is given it says what is wrong.
    }
}

} // namespace

FileDrops::FileDrops(QWidget& window, ui::CanvasView& canvas, DocumentFiles& files, DataFiles& data,
                     DataSetFiles& dataSets)
    : QObject(&window), window_(window), canvas_(canvas), files_(files), data_(data), dataSets_(dataSets) {
    window.setAcceptDrops(true);
    window.installEventFilter(this);
}

bool FileDrops::eventFilter(QObject* /*watched*/, QEvent* event) {
    const QEvent::Type type = event->type();
    if (type == QEvent::DragLeave)
        canvas_.showNotice({});
    else if (type == QEvent::DragEnter || type == QEvent::DragMove || type == QEvent::Drop)
        follow(dynamic_cast<QDropEvent&>(*event));
    else
        return false;
    return true;
}

FileDrops::Outcome FileDrops::outcomeOf(const QStringList& paths, QPoint globalPoint) const {
    QStringList models;
    QStringList rest;
    for (const QString& path : paths)
        modelAt(path).isEmpty() ? rest << path : models << modelAt(path);
    if (models.size() > 1)
        return {"Drop one model at a time."};
    if (models.empty())
        return outcomeOfData(paths, canvas_.nodeUnder(globalPoint));
    // The settings that are shipped with a model are read from beside it.
    rest.removeIf(
        [](const QString& path) { return !isInputData(toPath(path)) || path.endsWith(".safetensors"); });
    return {rest.empty() ? "Release to open it" : "Release to open the model and run it on the data",
            [this, models, rest] {
                if (!files_.open(models.first()) || rest.empty())
                    return;
                const Outcome outcome = outcomeOfData(rest, std::nullopt);
                outcome.take ? outcome.take() : canvas_.showNotice(outcome.hint, true);
            }};
}

FileDrops::Outcome FileDrops::outcomeOfData(const QStringList& paths, std::optional<NodeId> under) const {
    const Graph& graph = canvas_.document().graph();
    const Path first = toPath(QDir::cleanPath(paths.first()));
    const bool isOnInput = under && graph.node(*under).is(own::input);
    if (!isOnInput && !isInputData(first) && extensionOf(first) != ".json") {
        if (paths.size() > 1)
            return {"Drop one model at a time."};
        return {"Release to open it", [this, paths] { files_.open(paths.first()); }};
    }
    if (!isOnInput && paths.size() == 1 && extensionOf(first) == ".safetensors")
        return {"Release to load its weights", [this, paths] { data_.loadWeights(paths.first()); }};
    // To an Input, a folder means its images.
    if (paths.size() == 1 && (isOnInput ? isFolderOfArrays(first) : isDataSet(graph, first))) {
        if (canvas_.document().isLocked())
            return {"The data cannot change while the model trains."};
        return {"Release to make it the model's data", [this, first] { dataSets_.use(first); }};
    }
    const std::optional<NodeId> input = isOnInput ? under : likelyInputFor(graph, first);
    if (!input)
        return {"Drop it on the Input that it is for."};
    return {ui::toQt("Release to give it to " + graph.node(*input).name), [this, paths, id = *input] {
                data_.giveToInput(id, paths);
                if (paths.size() == 1 && isSoundFile(toPath(paths.first())))
                    emit soundGiven(paths.first());
            }};
}

void FileDrops::follow(QDropEvent& event) {
    const QStringList paths = droppedFiles(*event.mimeData());
    event.setDropAction(Qt::CopyAction); // Were it a move, a file manager would delete the file.
    event.setAccepted(!paths.isEmpty());
    if (paths.isEmpty())
        return;
    const Outcome outcome = outcomeOf(paths, window_.mapToGlobal(event.position().toPoint()));
    const bool isTaken = event.type() == QEvent::Drop && outcome.take;
    canvas_.showNotice(isTaken ? QString() : outcome.hint, !outcome.take);
    // A prompt shown from inside the drop would hold up the program that the file came from.
    if (isTaken)
        QTimer::singleShot(0, this, outcome.take);
}

} // namespace ty::app
