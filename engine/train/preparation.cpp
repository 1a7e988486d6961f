#include "engine/train/preparation.h"

#include "engine/core/text.h"
#include "engine/data/batches.h"
#include "engine/data/inputs/preprocessing.h"
#include "engine/data/model_needs.h"
#include "engine/edit/parameters.h"
#include "engine/edit/shared_weights.h"
#include "engine/ir/topology.h"
#include "engine/ir/weights.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/rules.h"
#include "engine/train/quantised_training.h"

#include <algorithm>
#include <cmath>
#include <fnmatch.h>

namespace ty {
namespace {

/// This many values give a good estimate of the mean, and are quick to measure.
constexpr std::int64_t mostValuesMeasured = std::int64_t{1} << 24;

/// Mean and deviation, shaped to broadcast over the batch.
std::pair<Tensor, Tensor> statisticsOf(const std::vector<Tensor>& batches, std::optional<int> axis) {
    const Tensor& batch = batches.front();
    Extents extents(axis ? batch.extents().size() - *axis : 1, 1);
    extents[0] = axis ? batch.extents()[*axis] : 1;
    const auto meanOf = [&](std::int64_t place, const auto& term) {
        double total = 0;
        double count = 0;
        for (const Tensor& values : batches) {
            const ops::AxisSplit split =
                axis ? ops::splitAtAxis(values.extents(), *axis) : ops::AxisSplit{values.size(), 1, 1};
            for (std::int64_t line = 0; line < split.lineCount(); ++line)
                total += term(values.at(split.offset(line, place)));
            count += static_cast<double>(split.lineCount());
        }
        return total / count;
    };
    const Tensor means = Tensor::generate(batch.element(), extents,
                                          [&](std::int64_t place) { return meanOf(place, std::identity()); });
    return {means, Tensor::generate(batch.element(), extents, [&](std::int64_t place) {
                const double variance =
                    meanOf(place, [&](double value) { return std::pow(value - means.at(place), 2); });
                return variance > 0 ? std::sqrt(variance) : 1;
            })};
}

/// Slashes or dots separate scopes, and imported names may start with a slash.
bool isInScope(const std::string& name, const std::string& pattern) {
    const std::string own = name.substr(name.starts_with('/') && !pattern.starts_with('/') ? 1 : 0);
    return name == pattern || std::ranges::any_of(std::array{"", "/*", ".*"}, [&](const char* rest) {
               return fnmatch((pattern + rest).c_str(), own.c_str(), 0) == 0;
           });
}

/// Returns whether any weight has exactly this name. Unfreezing by exact name also makes a constant
/// trainable.
bool setFrozenByFullName(Graph& graph, const std::string& wanted, bool freezes) {
    bool isFound = false;
    for (const auto& [name, weight] : Graph::Weights(graph.weights())) {
        if ((name != wanted && weight.parameter != wanted) || !isFloat(weight.tensor.element()))
            continue;
        isFound = true;
        if (mayBeTrained(weight) || (!freezes && weight.role == WeightRole::Constant))
            setWeightRole(graph, name, freezes ? WeightRole::Frozen : WeightRole::Trainable);
    }
    return isFound;
}

bool setFrozenByScope(Graph& graph, const std::string& pattern, bool freezes) {
    bool isFound = false;
    for (const NodeId id : graph.nodeIds()) {
        if (isInScope(graph.node(id).name, pattern))
            isFound = setFrozen(graph, id, freezes) || isFound;
    }
    for (const auto& [name, weight] : Graph::Weights(graph.weights())) {
        if (mayBeTrained(weight) && (isInScope(name, pattern) ||
                                     (!weight.parameter.empty() && isInScope(weight.parameter, pattern)))) {
            setWeightRole(graph, name, freezes ? WeightRole::Frozen : WeightRole::Trainable);
            isFound = true;
        }
    }
    return isFound;
}

} // namespace

std::vector<InputStatistics> measureInputs(const Graph& graph, const DataPart& training) {
    const std::vector<Node> inputs = dataInputsOf(graph);
    const BatchMaker batches(training, inputs);
    std::vector<std::int64_t> samples = shuffled(training.samples, "statistics");
    for (const Column& column : training.inputs)
        samples.resize(
            std::min(std::ssize(samples),
                     mostValuesMeasured / std::max<std::int64_t>(elementCount(column.shapeOf(0)), 1) + 1));
    std::vector<Batch> measured;
    for (const std::vector<std::int64_t>& alike : batches.group(samples, std::ssize(samples)))
        measured.push_back(batches.make(alike));
    std::vector<InputStatistics> statistics;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        const Node& input = inputs[index];
        std::vector<Tensor> values;
        values.reserve(measured.size());
        for (const Batch& batch : measured)
            values.push_back(batch.inputs.at(interfaceName(input)));
        if (!isFloat(values[0].element()) || graph.findNode(input.name + "_centred"))
            continue;
        std::optional<int> axis = batches.featureAxis(index);
        // An axis whose size differs from sample to sample has no features.
        if (axis && std::ranges::any_of(values, [&](const Tensor& one) {
                return one.extents()[*axis] != values[0].extents()[*axis];
            }))
            axis.reset();
        const auto [mean, deviation] = statisticsOf(values, axis);
        statistics.push_back({input.id, mean, deviation});
    }
    return statistics;
}

void standardiseInputs(Graph& graph, const std::vector<InputStatistics>& statistics) {
    for (const auto& [input, mean, deviation] : statistics) {
        const std::string name = graph.node(input).name;
        const std::vector<InputRef> readers = Readers(graph).of({input, 0});
        Value last{input, 0};
        for (const auto& [op, suffix, operand] :
             {std::tuple{"Sub", "_centred", mean}, {"Div", "_scaled", deviation}}) {
            const NodeId id = addNode(graph, builtinOperators().get(op), name + suffix);
            graph.connect({id, 0}, std::exchange(last, {id, 0}));
            graph.bind({id, 1}, name + suffix + ".B", {operand});
        }
        for (const InputRef& reader : readers)
            graph.connect(reader, last);
    }
}

void reseedParameters(Graph& graph) {
    const Graph original = graph;
    for (const Node& node : original.nodes()) {
        for (int port = 0; node.sizesParameters && port < node.inputCount(); ++port) {
            if (const std::string* name = node.boundWeight(port);
                name && original.weights().at(*name).role != WeightRole::Constant &&
                original.weights().at(*name).role != WeightRole::Frozen)
                graph.connect({node.id, port}, {});
        }
    }
    if (graph == original)
        fail("no layer sizes its own parameters, as those from the palette do");
    graph.removeUnusedWeights();
    fitParameters(graph, builtinOperators());
    tieSharedWeights(graph);
}

void recordDataNames(Graph& graph, const DataNames& names) {
    const auto record = [&](NodeId id, const char* attribute, const auto& value) {
        if (!value.empty())
            graph.update(id, [&](Node& node) { node.attributes[attribute] = value; });
    };
    const Node input = dataInputsOf(graph).front();
    record(input.id, "columns", names.columns);
    // State the preprocessing, because otherwise an export of this model would not say how to scale pixels.
    if (names.hasPixels && leavesPixelsUnstated(input))
        graph.update(input.id, [](Node& node) { setPreprocessing(node, usualPreprocessings().front()); });
    if (const std::vector<const Node*> outputs = graph.nodesOf(own::output); !outputs.empty()) {
        const NodeId output = outputs[0]->id;
        record(output, "classes", names.classes);
        record(output, "label", names.label);
    }
}

void setFrozenByName(Graph& graph, const Texts& frozen, const Texts& unfrozen) {
    // Codes are no parameters, so the names are matched against the form in which an int8 model trains.
    const Graph before = withMasterWeights(graph);
    Graph after = before;
    std::set<std::string> found;
    for (const auto& setFrozenBy : {setFrozenByScope, setFrozenByFullName}) {
        for (const bool freezes : {true, false}) {
            for (const std::string& pattern : freezes ? frozen : unfrozen) {
                if (setFrozenBy(after, pattern, freezes))
                    found.insert(pattern);
            }
        }
    }
    for (const bool freezes : {true, false}) {
        for (const std::string& pattern : freezes ? frozen : unfrozen) {
            if (!found.contains(pattern))
                fail("--{}freeze: no weight, and no node, module or scope with parameters, is named '{}'",
                     freezes ? "" : "un", pattern);
        }
    }
    for (const auto& [name, weight] : after.weights()) {
        if (weight != before.weights().at(name) && graph.weights().contains(name))
            setWeightRole(graph, name, weight.role);
    }
}

void requireNoDoubts(const Graph& graph) {
    std::map<std::string, Texts> doubts;
    for (const auto& [name, weight] : graph.weights()) {
        if (!weight.doubt.empty())
            doubts[weight.doubt].push_back(name);
    }
    if (doubts.empty())
        return;
    fail("{}\nto train anyway, settle each with --freeze NAME or --unfreeze NAME, where '*' is all, or under "
         "Weights in the window",
         join(doubts, "\n",
              [&](const auto& entry) { return listWeights(graph, entry.second) + ": " + entry.first; }));
}

std::string listWeights(const Graph& graph, const Texts& names) {
    constexpr std::size_t mostListed = 8;
    const std::string list = join(names | std::views::take(mostListed), ", ", [&](const std::string& name) {
        const auto weight = graph.weights().find(name);
        return weight == graph.weights().end() || weight->second.parameter.empty() ? name
                                                                                   : weight->second.parameter;
    });
    return names.size() > mostListed ? std::format("{} and {} more", list, names.size() - mostListed) : list;
}

} // namespace ty
