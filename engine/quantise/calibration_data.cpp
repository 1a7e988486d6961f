#include "engine/quantise/calibration_data.h"

#include "engine/core/text.h"
#include "engine/io/tensor_file.h"
#include "engine/ops/builtin.h"
#include "engine/session/input_files.h"
#include "engine/train/data_sources.h"
#include "engine/train/task.h"

#include <algorithm>

namespace ty {
namespace {

template <class T>
std::vector<T> evenlyDrawn(const std::vector<T>& all, std::size_t most) {
    std::vector<T> drawn;
    for (std::size_t at = 0, count = std::min(most, all.size()); at < count; ++at)
        drawn.push_back(all[at * all.size() / count]);
    return drawn;
}

/// Zero where it is open.
std::int64_t fixedBatchOf(const Node& input) {
    const auto* shape = attributeOf<Shape>(input, "shape");
    return shape && !shape->empty() && shape->front().isKnown() ? shape->front().size() : 0;
}

std::vector<NamedInputs> samplesFedTo(Graph graph, const InputChoices& choices, std::size_t most) {
    const Graph before = graph;
    std::vector<NamedInputs> runs;
    for (const InputValues& sample :
         evenlyDrawn(makeFeed(graph, builtinOperators(), choices).samples, most)) {
        NamedInputs& inputs = runs.emplace_back();
        for (const auto& [id, tensor] : sample)
            inputs.emplace(interfaceName(before.node(id)), tensor);
    }
    return runs;
}

std::vector<NamedInputs> runsOfDataSet(const DataSet& data, const std::vector<Node>& inputs,
                                       std::size_t most) {
    const BatchMaker batches(data.training, inputs);
    const auto batch = static_cast<std::size_t>(std::max<std::int64_t>(fixedBatchOf(inputs.front()), 1));
    const std::vector<std::int64_t> order = shuffled(data.training.samples, "calibration");
    if (order.size() < batch)
        fail("the model takes batches of {}, and the data has {}", batch,
             formatCount(std::ssize(order), "sample"));
    std::vector<NamedInputs> runs;
    for (std::size_t first = 0; first + batch <= order.size() && runs.size() < most; first += batch)
        runs.push_back(batches.make(std::span(order).subspan(first, batch)).inputs);
    return runs;
}

/// A file may leave out the batch's axis, or hold several of a fixed batch.
std::vector<Tensor> batchesIn(const Tensor& given, const Node& input) {
    const Tensor values = adaptedToInput(given, input);
    const auto* shape = attributeOf<Shape>(input, "shape");
    Extents extents = values.extents();
    if (!shape || shape->empty())
        return {values};
    if (extents.size() + 1 == shape->size())
        extents.insert(extents.begin(), 1);
    std::int64_t count = 1;
    if (const std::int64_t batch = fixedBatchOf(input);
        batch > 0 && !extents.empty() && extents[0] % batch == 0)
        count = std::exchange(extents[0], batch) / batch;
    if (!ops::fitsShape(extents, *shape) || values.size() == 0)
        fail("{} takes {}, not {}", interfaceName(input), toString(*shape), toString(values.extents()));
    std::vector<Tensor> batches;
    batches.reserve(count);
    const std::size_t bytes = values.bytes().size() / count;
    for (std::int64_t at = 0; at < count; ++at)
        batches.emplace_back(
            TensorView{{values.element(), toShape(extents)}, values.bytes().data() + at * bytes});
    return batches;
}

std::vector<NamedInputs> runsInFile(const Path& file, const std::vector<Node>& inputs) {
    if (extensionOf(file) == ".npy" && inputs.size() != 1)
        fail("{}: the model has {} inputs, so each run needs an .npz with an array named for each",
             file.string(), inputs.size());
    const Texts arrays = inputs.size() > 1 ? listTensors(file) : Texts();
    std::vector<NamedInputs> runs;
    for (const Node& input : inputs) {
        const std::string& name = interfaceName(input);
        if (inputs.size() > 1 && std::ranges::count(arrays, name) == 0)
            fail("{}: it has no array named {}", file.string(), name);
        const Tensor given = loadTensor(file, expectedInFile(input), name);
        const std::vector<Tensor> batches = blaming(file.string(), [&] { return batchesIn(given, input); });
        if (!runs.empty() && runs.size() != batches.size())
            fail("{}: its arrays differ in their number of samples", file.string());
        runs.resize(batches.size());
        for (std::size_t at = 0; at < runs.size(); ++at)
            runs[at].emplace(name, batches[at]);
    }
    return runs;
}

/// Empty for a folder that is laid out as a data set, with arrays such as x_train or labels.
std::vector<Path> runFilesIn(const Path& folder, const std::vector<Node>& inputs) {
    std::vector<Path> files = entriesOf(folder);
    std::erase_if(
        files, [](const Path& file) { return extensionOf(file) != ".npy" && extensionOf(file) != ".npz"; });
    const auto namesPartOfDataSet = [&](const Path& file) {
        const std::string stem = lowerCase(file.stem().string());
        const Texts words = split(stem, '_');
        const bool namesPart =
            partNamedBy(words.front()) != PartName::None || partNamedBy(words.back()) != PartName::None;
        return (namesPart && withoutNumber(stem) == stem) || stem == "y" || stem == "labels" ||
               (inputs.size() > 1 && file.stem() == interfaceName(inputs.front()));
    };
    return std::ranges::any_of(files, namesPartOfDataSet) ? std::vector<Path>() : files;
}

bool holdsOnlyPictures(const Path& folder) {
    return std::ranges::none_of(entriesOf(folder), [](const Path& entry) {
        return std::filesystem::is_directory(entry) || isArrayFile(entry) || isCsvFile(entry);
    });
}

} // namespace

CalibrationData readCalibrationData(const Path& path, const Graph& graph, const DataChoices& choices,
                                    std::size_t most) {
    const std::vector<Node> inputs = dataInputsOf(graph);

    if (path.empty()) {
        for (const Node& input : inputs) {
            if (!input.attributes.contains("samples"))
                fail("{} holds no samples, and ranges found on seeded data would not suit real data; "
                     "choose data to calibrate on",
                     input.name);
        }
        return {samplesFedTo(graph, {}, most)};
    }
    if (std::filesystem::is_directory(path)) {
        std::vector<NamedInputs> runs;
        for (const Path& file : evenlyDrawn(runFilesIn(path, inputs), most))
            std::ranges::copy(runsInFile(file, inputs), std::back_inserter(runs));
        if (!runs.empty())
            return {evenlyDrawn(runs, most)};
        if (inputs.size() == 1 && holdsOnlyPictures(path)) {
            const Tensor pictures = readInput(evenlyDrawn(picturesInFolder(path), most), inputs[0]).tensor;
            return {samplesFedTo(graph, {.pictures = {{interfaceName(inputs[0]), pictures}}}, most)};
        }
    }
    const DataSet data = openDataSet(path, inputs, choices);
    return {runsOfDataSet(data, inputs, most), data.training.labels.has_value()};
}

} // namespace ty
