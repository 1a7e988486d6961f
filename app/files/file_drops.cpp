#include "app/files/file_drops.h"

#include "app/files/dialogs.h"
#include "engine/data/data_set.h"
#include "engine/data/inputs/input_files.h"
#include "engine/io/model_file.h"
#include "engine/report/recording.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/common/plain_text.h"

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

std::optional<NodeId> soleInputOf(const Graph& graph) {
    std::vector<const Node*> inputs = graph.nodesOf(own::input);
    std::erase_if(inputs, [](const Node* input) { return input->hasInput(0); });
    return inputs.size() == 1 ? std::optional(inputs[0]->id) : std::nullopt;
}

} // namespace

FileDrops::FileDrops(QWidget& window, ui::CanvasView& canvas, DocumentFiles& files, DataFiles& data)
    : QObject(&window), window_(window), canvas_(canvas), files_(files), data_(data) {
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
    const Graph& graph = canvas_.document().graph();
    const Path first = toPath(paths.first());
    const bool isModel = extensionOf(first) == documentExtension || extensionOf(first) == onnxExtension ||
                         extensionOf(first) == recordingExtension;
    const std::optional<NodeId> under = canvas_.nodeUnder(globalPoint);
    const bool isOnInput = under && graph.node(*under).is(own::input);
    if (isModel || (!isOnInput && !isInputData(first))) {
        if (paths.size() > 1)
            return {"Drop one model at a time."};
        return {"Release to open it", [this, paths] { files_.open(paths.first()); }};
    }
    if (!isOnInput && paths.size() == 1 && extensionOf(first) == ".safetensors")
        return {"Release to load its weights", [this, paths] { data_.loadWeights(paths.first()); }};
    const std::optional<NodeId> input = isOnInput ? under : soleInputOf(graph);
    // To an Input, a folder means its images.
    if (paths.size() == 1 && QFileInfo(paths.first()).isDir() && (!input || isFolderOfArrays(first))) {
        if (canvas_.document().isLocked())
            return {"The live run rests while the model trains."};
        return {"Release to run its samples live", [this, paths] { data_.giveToLiveRun(paths.first()); }};
    }
    if (!input)
        return {"Drop it on the Input that it is for."};
    return {ui::toQt("Release to give it to " + graph.node(*input).name),
            [this, paths, id = *input] { data_.giveToInput(id, paths); }};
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
