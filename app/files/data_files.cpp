#include "app/files/data_files.h"

#include "app/files/dialogs.h"
#include "engine/core/text.h"
#include "engine/data/inputs/input_files.h"
#include "engine/data/inputs/text_inputs.h"
#include "engine/io/shipped/shipped_settings.h"
#include "engine/io/tensor_file.h"
#include "engine/io/weight_files.h"
#include "engine/ops/control/interface.h"
#include "widgets/common/plain_text.h"
#include "widgets/edits/data_edits.h"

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

/// The rate of the sound that the model gives, or else takes, if the tensor has the shape of a waveform.
std::int64_t rateOfWaveform(const Graph& graph, const Tensor& tensor) {
    if (!isFloat(tensor.element()) ||
        std::ssize(tensor.extents()) - std::ranges::count(tensor.extents(), 1) != 1)
        return 0;
    for (const OperatorName op : {own::output, own::input}) {
        for (const Node* node : graph.nodesOf(op)) {
            if (const auto* rate = attributeOf<std::int64_t>(*node, "sample_rate"))
                return *rate;
        }
    }
    return 0;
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
    if (const std::string kind = extensionOf(files[0]); files.size() == 1 &&
                                                        (kind == ".txt" || kind == ".json") &&
                                                        statedElement(node) != ElementType::String) {
        const bool isTokenizer =
            kind == ".json" && files[0].stem().string().find("tokenizer") != std::string::npos;
        return isTokenizer ? giveTokenizer(paths.first()) : giveClassNames(input, paths.first());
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
                changed.attributes.erase("text");
                changed.attributes["source"] = source.toStdString();
            });
        }
    };
    if (!document_.attempt([&] { document_.edit("set samples", setSamples); }))
        return;
    emit document_.samplesGiven();
    ui::selectAnswer(document_, input);
    if (const std::string& remark = read.at(input).remark; !remark.empty())
        emit document_.noticed(source + ": " + ui::toQt(remark));
    else if (read.size() > 1)
        emit document_.noticed(QString("%1 gave samples to %2 inputs.").arg(source).arg(read.size()));
}

void DataFiles::giveTokenizer(const QString& path) {
    Graph graph = document_.graph();
    const auto read = [&](const Progress& /*progress*/) {
        attachTokenizer(graph, toPath(path));
        const TextEncoder checked(*textInputOf(graph));
    };
    if (work_.read("Reading " + sourceOf({path}), "The tokenizer could not be read.", read))
        document_.attempt(
            [&] { document_.edit("set tokenizer", [&](Model& model) { model.graph = graph; }); });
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
    const QString path =
        isFolder
            ? chooseFolder(work_.window(), "Choose a folder of images")
            : chooseFileToOpen(
                  work_.window(), "Choose the input's data",
                  {"Images, sounds and tensors (*.wav *.flac *.ogg *.mp3 *.png *.jpg *.jpeg *.webp *.tif "
                   "*.tiff *.bmp *.gif *.ppm *.pgm *.npy *.npz "
                   "*.safetensors *.pb *.csv *.tsv)",
                   "Class names or a tokenizer (*.txt *.json)"});
    if (!path.isEmpty())
        giveToInput(input, {path});
}

void DataFiles::saveTensor(const QString& name, const Tensor& tensor) {
    const std::int64_t rate = rateOfWaveform(document_.graph(), tensor);
    const QStringList filters =
        (rate > 0 ? QStringList{"Sound (*.wav)"} : QStringList()) + filtersFor(tensor);
    const Path path = toPath(chooseFileToSave(work_.window(), "Save the tensor", filters, fileStemOf(name)));
    const auto save = [&] {
        if (rate > 0 && extensionOf(path) == ".wav")
            withErrorContext(path.string(), [&] { replaceFile(path, {wavOf(tensor, rate)}); });
        else
            ty::saveTensor(path, tensor, name.toStdString());
    };
    if (!path.empty())
        work_.write("Saving " + ui::toQt(path.filename().string()), "The tensor could not be saved.", save);
}

void DataFiles::loadWeights(const QString& path) {
    Graph graph = document_.graph();
    const Metadata metadata = document_.model().metadata;
    WeightReport found;
    if (!work_.read("Reading " + sourceOf({path}), "The weights could not be loaded.",
                    [&](const Progress&) { found = ty::loadWeights(graph, toPath(path), metadata); }))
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
