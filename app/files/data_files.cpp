#include "app/files/data_files.h"

#include "app/files/dialogs.h"
#include "engine/core/text.h"
#include "engine/data/inputs/input_files.h"
#include "engine/io/tensor_file.h"
#include "engine/io/weight_files.h"
#include "engine/ops/control/interface.h"
#include "widgets/common/plain_text.h"

#include <QDir>
#include <QRegularExpression>

namespace ty::app {
namespace {

constexpr auto safetensorsFilter = "Safetensors (*.safetensors)";

QString sourceOf(const QStringList& paths) {
    return paths.size() == 1 ? QFileInfo(QDir::cleanPath(paths.first())).fileName()
                             : ui::toQt(formatCount(paths.size(), "file"));
}

/// File dialog filters for the formats that can store this tensor.
QStringList filtersFor(const Tensor& tensor) {
    QStringList filters;
    if (!traitsOf(tensor.element()).numpyCode.empty())
        filters << "NumPy array (*.npy)";
    filters << "ONNX tensor (*.pb)";
    if (isElement(tensor.element()))
        filters << safetensorsFilter << "Comma-separated values (*.csv)";
    return filters;
}

/// Makes a safe file name from a tensor's name, which may be a path such as /layer1/conv/Conv.
QString fileStemOf(QString name) {
    name.replace(QRegularExpression(R"([^\w.-]+)", QRegularExpression::UseUnicodePropertiesOption), "_");
    return name.remove(QRegularExpression("^[_.-]+")).right(120);
}

std::string fullListOf(const WeightReport& found) {
    Texts lines;
    const auto list = [&](std::string_view fate, const Texts& names) {
        for (const std::string& name : names)
            lines.push_back(std::format("{}: {}", fate, name));
    };
    for (const WeightReport::Mismatch& mismatch : found.mismatches)
        lines.push_back(std::format("left as it was: {} is {}, but {} in the file", mismatch.name,
                                    toString(mismatch.inModel), toString(mismatch.inFile)));
    list("not in the file", found.missing);
    list("only in the file", found.unused);
    list("loaded", found.matched);
    return join(lines, "\n");
}

} // namespace

void DataFiles::giveToInput(NodeId input, const QStringList& paths) {
    const Graph snapshot = document_.graph();
    const Node& node = snapshot.node(input);
    std::vector<Path> files;
    std::ranges::transform(paths, std::back_inserter(files), toPath);
    if (files.size() == 1 && extensionOf(files[0]) == ".txt" && statedElement(node) != ElementType::String) {
        giveClassNames(input, paths.first());
        return;
    }
    std::map<NodeId, InputData> read;
    const auto readAll = [&](const Progress& progress) {
        read[input] = readSamples(files, node, progress);
        for (const Node* other : otherInputsIn(files[0], snapshot, node))
            read[other->id] = readSamples(files, *other, progress);
    };
    const QString source = sourceOf(paths);
    if (!work_.read("Reading " + source, ui::toQt(node.name + " could not take this data."), readAll))
        return;
    const auto setSamples = [&](Model& model) {
        for (const auto& [id, data] : read) {
            model.graph.update(id, [&](Node& changed) {
                changed.attributes["samples"] = data.tensor;
                changed.attributes["source"] = source.toStdString();
            });
        }
    };
    if (!document_.attempt([&] { document_.edit("set samples", setSamples); }))
        return;
    for (const auto& [id, data] : read) {
        if (!data.arePictures)
            clearSampledDims(snapshot.node(id));
    }
    document_.select({{input}});
    if (const std::string& remark = read.at(input).remark; !remark.empty())
        emit document_.noticed(source + ": " + ui::toQt(remark));
    else if (read.size() > 1)
        emit document_.noticed(QString("%1 gave samples to %2 inputs.").arg(source).arg(read.size()));
}

/// Clears the toolbar's sizes for the dimensions that the samples determine, since an old size might not fit.
void DataFiles::clearSampledDims(const Node& input) {
    LiveSettings settings = live_.settings();
    const auto* shape = attributeOf<Shape>(input, "shape");
    for (std::size_t axis = 0; shape && axis < shape->size(); ++axis) {
        if (sampledSize(document_.graph().node(input.id), axis))
            settings.dims.erase(nameOfDim(input, axis));
    }
    live_.setSettings(settings);
}

void DataFiles::giveClassNames(NodeId input, const QString& path) {
    Texts names;
    if (!work_.read("Reading " + sourceOf({path}), "The class names could not be read.",
                    [&](const Progress&) { names = readClassNames(toPath(path)); }))
        return;
    const auto setClasses = [&](Model& model) {
        model.graph.update(input, [&](Node& node) { node.attributes["classes"] = names; });
    };
    if (!document_.attempt([&] { document_.edit("set classes", setClasses); }))
        return;
    document_.select({{input}});
    emit document_.noticed(
        QString("%1 gave %2.").arg(sourceOf({path}), ui::toQt(formatCount(std::ssize(names), "class name"))));
}

void DataFiles::chooseForInput(NodeId input, bool isFolder) {
    const QString path = isFolder ? chooseFolder(work_.window(), "Choose a folder of images")
                                  : chooseFileToOpen(work_.window(), "Choose the input's data",
                                                     {"Images and tensors (*.png *.jpg *.jpeg *.webp *.tif "
                                                      "*.tiff *.bmp *.gif *.ppm *.pgm *.npy *.npz "
                                                      "*.safetensors *.pb *.csv *.tsv)",
                                                      "Class names, one a line (*.txt)"});
    if (!path.isEmpty())
        giveToInput(input, {path});
}

void DataFiles::giveToLiveRun(const QString& path) {
    live_.setData(toPath(QDir::cleanPath(QFileInfo(path).absoluteFilePath())));
}

void DataFiles::chooseForLiveRun(bool isFolder) {
    if (const QString path = chooseDataSet(work_.window(), "Run live on", isFolder); !path.isEmpty())
        giveToLiveRun(path);
}

void DataFiles::saveTensor(const QString& name, const Tensor& tensor) {
    const QString path =
        chooseFileToSave(work_.window(), "Save the tensor", filtersFor(tensor), fileStemOf(name));
    if (!path.isEmpty())
        work_.write("Saving " + sourceOf({path}), "The tensor could not be saved.",
                    [&] { ty::saveTensor(toPath(path), tensor, name.toStdString()); });
}

void DataFiles::loadWeights(const QString& path) {
    Graph graph = document_.graph();
    WeightReport found;
    if (!work_.read("Reading " + sourceOf({path}), "The weights could not be loaded.",
                    [&](const Progress&) { found = ty::loadWeights(graph, toPath(path)); }))
        return;
    if (!document_.attempt(
            [&] { document_.edit("load weights", [&](Model& model) { model.graph = graph; }); }))
        return;
    const QString headline = sourceOf({path}) + ": " + ui::toQt(found.summary());
    constexpr std::size_t maxLinesShown = 8;
    const Texts lines = found.details();
    std::string shown = join(lines | std::views::take(maxLinesShown), "\n\n");
    if (lines.size() > maxLinesShown)
        shown += "\n\n…";
    report(work_.window(), headline, ui::toQt(shown), ui::toQt(fullListOf(found)));
}

void DataFiles::chooseAndLoadWeights() {
    if (const QString path = chooseFileToOpen(work_.window(), "Load weights", {safetensorsFilter});
        !path.isEmpty())
        loadWeights(path);
}

void DataFiles::saveWeights(const QString& suggestedStem) {
    const QString path =
        chooseFileToSave(work_.window(), "Save the weights", {safetensorsFilter}, suggestedStem);
    if (!path.isEmpty())
        work_.write("Saving " + sourceOf({path}), "The weights could not be saved.",
                    [&path, graph = document_.graph()] { ty::saveWeights(graph, toPath(path)); });
}

} // namespace ty::app
