#include "engine/io/pytorch/code/state_dict.h"

#include "engine/io/pytorch/code/code_export.h"
#include "engine/io/pytorch/code/translation.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

Tensor transposedMatrix(const Tensor& matrix) {
    const std::int64_t rows = matrix.extents()[0];
    const std::int64_t columns = matrix.extents()[1];
    const auto width = static_cast<std::int64_t>(bytesOf(matrix.element()));
    return {matrix.element(), {columns, rows}, [&](std::byte* target) {
                const std::byte* source = matrix.bytes().data();
                for (std::int64_t at = 0; at < rows * columns; ++at)
                    std::copy_n(source + (at % rows * columns + at / rows) * width, width,
                                target + at * width);
            }};
}

/// The model's weights by the keys under which a file may name them.
class WeightNames {
public:
    explicit WeightNames(const Graph& graph) : graph_(graph) {
        for (const std::string& name : graph.weights() | std::views::keys) {
            std::string dotted = name;
            std::ranges::replace(dotted, '/', '.');
            names_.emplace(name, name);
            if (!graph.weights().contains(dotted))
                names_.emplace(dotted, name);
        }
    }

    /// The weights that would be loaded from an entry of this key and shape.
    Texts matching(const std::string& key, const Shape& shape) const {
        Texts found;
        for (auto [entry, end] = names_.equal_range(key); entry != end; ++entry) {
            if (graph_.weights().at(entry->second).tensor.type().shape == shape)
                found.push_back(entry->second);
        }
        return found;
    }

private:
    const Graph& graph_;
    std::multimap<std::string, std::string> names_;
};

bool holdsAsItIs(const StoredTensor& tensor, const std::string& name, const Graph& graph) {
    const Tensor& weight = graph.weights().at(name).tensor;
    return tensor.values
               ? graph.weights().at(name).role == WeightRole::Constant && *tensor.values == weight
               : !tensor.isTransposed && tensor.runs == std::vector<WeightRun>{{name, 0, weight.size()}};
}

/// A weight that is being put together from entries of a state dict.
struct GatheredWeight {
    ElementType element{};
    std::vector<std::byte> bytes;
    std::int64_t count = 0;
    Texts keys;
};

void scatterEntry(const std::string& key, const Tensor& given, const StoredTensor& stored, const Graph& graph,
                  std::map<std::string, GatheredWeight>& weights) {
    Tensor values = stored.isTransposed ? transposedMatrix(given) : given;
    for (std::int64_t next = 0; const WeightRun& run : stored.runs) {
        GatheredWeight& weight = weights.try_emplace(run.weight, given.element()).first->second;
        values = values.element() == weight.element ? values : values.convertedTo(weight.element);
        const std::size_t width = bytesOf(weight.element);
        weight.bytes.resize(graph.weights().at(run.weight).tensor.size() * width);
        std::ranges::copy(values.bytes().subspan(next * width, run.count * width),
                          weight.bytes.data() + run.first * width);
        weight.count += run.count;
        weight.keys.push_back(key);
        next += run.count;
    }
}

} // namespace

Tensor valuesOf(const StoredTensor& tensor, const Graph& graph) {
    if (tensor.values)
        return *tensor.values;
    const Tensor& first = graph.weights().at(tensor.runs.at(0).weight).tensor;
    if (tensor.isTransposed)
        return transposedMatrix(first);
    if (tensor.runs.size() == 1 && first.type() == tensor.type)
        return first;
    return {tensor.type, [&](std::byte* target) {
                const std::size_t width = bytesOf(tensor.type.element);
                for (const WeightRun& run : tensor.runs) {
                    const auto bytes = graph.weights().at(run.weight).tensor.bytes();
                    target =
                        std::ranges::copy(bytes.subspan(run.first * width, run.count * width), target).out;
                }
            }};
}

TranslatedModel translateModel(const Model& model, const Registry& registry) {
    Listing listing = translate(prepare(model, registry), registry);
    const WeightNames names(model.graph);
    for (;;) {
        TranslatedModel translated{listing};
        translated.modules = divideIntoModules(translated.listing);
        bool isAmbiguous = false;
        for (const auto& [id, prefix] : translated.modules.keys) {
            bool isMistaken = false;
            for (const StoredTensor& tensor : translated.listing.members[id].tensors) {
                const std::string key = tensor.name.empty() ? prefix : prefix + "." + tensor.name;
                translated.stateDict[key] = tensor;
                for (const std::string& weight : names.matching(key, tensor.type.shape))
                    isMistaken = isMistaken || !holdsAsItIs(tensor, weight, model.graph);
            }
            // A square matrix that is stored transposed could not be told from the model's own.
            if (isMistaken) {
                Texts& path = listing.members[id].path;
                path = listing.paths.unused(parentOf(path), path.back() + "_layer");
                isAmbiguous = true;
            }
        }
        if (!isAmbiguous)
            return translated;
    }
}

} // namespace ty::pytorch

namespace ty {

NamedTensors fromStateDict(NamedTensors file, const Model& model, const Registry& registry) {
    using namespace pytorch;
    const WeightNames names(model.graph);
    std::set<std::string> foreign;
    std::map<std::string, std::string> ownKeys;
    for (const auto& [key, tensor] : file) {
        const Texts weights = names.matching(key, tensor.type().shape);
        for (const std::string& weight : weights)
            ownKeys[weight] = key;
        if (weights.empty() && isNumber(tensor.element()))
            foreign.insert(key);
    }
    if (foreign.empty())
        return file;
    std::map<std::string, StoredTensor> stateDict;
    try {
        stateDict = translateModel(model, registry).stateDict;
    } catch (const Error&) {
        return file; // A model that cannot be written as code has no state dict.
    }
    std::map<std::string, GatheredWeight> gathered;
    for (const std::string& key : foreign) {
        const auto stored = stateDict.find(key);
        if (stored == stateDict.end() || stored->second.type.shape != file.at(key).type().shape)
            continue;
        if (stored->second.runs.empty())
            file.erase(key);
        else
            scatterEntry(key, file.at(key), stored->second, model.graph, gathered);
    }
    NamedTensors weights;
    for (const auto& [name, weight] : gathered) {
        const Tensor& own = model.graph.weights().at(name).tensor;
        if (ownKeys.contains(name))
            fail("it has the weight {} twice, as {} and in PyTorch's form as {}; remove one", name,
                 ownKeys.at(name), weight.keys[0]);
        if (weight.count != own.size())
            continue;
        weights[name] = Tensor::fromBytes(weight.element, own.extents(), weight.bytes);
        for (const std::string& key : weight.keys)
            file.erase(key);
    }
    weights.merge(file);
    return weights;
}

} // namespace ty
