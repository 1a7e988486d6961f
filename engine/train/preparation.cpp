#include "engine/train/preparation.h"

#include "engine/ir/parameters.h"
#include "engine/ir/shared_weights.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/ops/rules.h"
#include "engine/train/task.h"

#include <algorithm>
#include <cmath>
#include <fnmatch.h>

namespace ty {
namespace {

/// So many values say enough of a mean, and take a moment.
constexpr std::int64_t mostValuesMeasured = std::int64_t{1} << 24;

/// Mean and deviation, shaped to broadcast over the batch.
std::pair<Tensor, Tensor> statisticsOf(const Tensor& batch, std::optional<int> axis) {
    const ops::AxisSplit split =
        axis ? ops::splitAtAxis(batch.extents(), *axis) : ops::AxisSplit{batch.size(), 1, 1};
    Extents extents(axis ? batch.extents().size() - *axis : 1, 1);
    extents[0] = split.length;
    const auto meanOf = [&](std::int64_t place, const auto& term) {
        double total = 0;
        for (std::int64_t line = 0; line < split.lineCount(); ++line)
            total += term(batch.at(split.offset(line, place)));
        return total / static_cast<double>(split.lineCount());
    };
    const Tensor means = Tensor::generate(batch.element(), extents,
                                          [&](std::int64_t place) { return meanOf(place, std::identity()); });
    return {means, Tensor::generate(batch.element(), extents, [&](std::int64_t place) {
                const double variance =
                    meanOf(place, [&](double value) { return std::pow(value - means.at(place), 2); });
                return variance > 0 ? std::sqrt(variance) : 1;
            })};
}

/// Scopes are parted by slashes or dots, and an import's names may start with a slash.
bool isInScope(const std::string& name, const std::string& pattern) {
    const std::string own = name.substr(name.starts_with('/') && !pattern.starts_with('/') ? 1 : 0);
    return name == pattern || std::ranges::any_of(std::array{"", "/*", ".*"}, [&](const char* rest) {
               return fnmatch((pattern + rest).c_str(), own.c_str(), 0) == 0;
           });
}

} // namespace

std::vector<InputStatistics> measureInputs(const Graph& graph, const DataPart& training) {
    const std::vector<Node> inputs = dataInputsOf(graph);
    const BatchMaker batches(training, inputs);
    std::vector<std::int64_t> samples = shuffled(training.samples, "statistics");
    for (const Column& column : training.inputs)
        samples.resize(std::min(std::ssize(samples), mostValuesMeasured / elementCount(column.extents) + 1));
    const Batch batch = batches.make(samples);
    std::vector<InputStatistics> statistics;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        const Node& input = inputs[index];
        const Tensor& values = batch.inputs.at(interfaceName(input));
        if (!isFloat(values.element()) || graph.findNode(input.name + "_centred"))
            continue;
        const auto [mean, deviation] = statisticsOf(values, batches.featureAxis(index));
        statistics.push_back({input.id, mean, deviation});
    }
    return statistics;
}

void standardiseInputs(Graph& graph, const std::vector<InputStatistics>& statistics) {
    for (const auto& [input, mean, deviation] : statistics) {
        const std::string name = graph.node(input).name;
        const std::vector<Inlet> readers = Readers(graph).of({input, 0});
        Value last{input, 0};
        for (const auto& [op, suffix, operand] :
             {std::tuple{"Sub", "_centred", mean}, {"Div", "_scaled", deviation}}) {
            const NodeId id = addNode(graph, builtinOperators().get(op), name + suffix);
            graph.connect({id, 0}, std::exchange(last, {id, 0}));
            graph.bind({id, 1}, name + suffix + ".B", {operand});
        }
        for (const Inlet& reader : readers)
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

void nameClasses(Graph& graph, const Texts& classes) {
    const std::vector<const Node*> outputs = graph.nodesOf("Output");
    if (outputs.empty() || !outputs[0]->wire(0) || classes.empty())
        return;
    const Analysis analysis = analyze(graph, builtinOperators());
    const ValueFacts* scores = analysis.factsOf(*outputs[0]->wire(0));
    if (scores && scores->type.rank() > 1 && scores->type.shape[1] == Dim(std::ssize(classes)))
        graph.update(outputs[0]->id, [&](Node& node) { node.attributes["classes"] = classes; });
}

void setFrozenByName(Graph& graph, const Texts& patterns, bool freezes) {
    for (const std::string& pattern : patterns) {
        bool isFound = false;
        for (const Node& node : graph.nodes()) {
            const auto hasWeightInScope = [&](int port) {
                return node.boundWeight(port) && isInScope(*node.boundWeight(port), pattern);
            };
            if (isInScope(node.name, pattern) ||
                std::ranges::any_of(std::views::iota(0, node.inputCount()), hasWeightInScope))
                isFound = setFrozen(graph, node.id, freezes) || isFound;
        }
        if (!isFound)
            fail("no node, module or scope with parameters is named '{}'", pattern);
    }
}

} // namespace ty
