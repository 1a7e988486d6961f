#include "engine/ops/builtin.h"
#include "engine/study/comparison_parts.h"

#include <algorithm>

namespace ty {
namespace {

/// Pairs the Inputs by name. The rest are paired in order, if both graphs have equally many left.
std::vector<Both<NodeId>> pairedInputs(const Graph& before, const Graph& after) {
    std::vector<Both<NodeId>> pairs;
    std::vector<const Node*> unpairedAfter = after.nodesOf(own::input);
    std::vector<NodeId> unpairedBefore;
    for (const Node* input : before.nodesOf(own::input)) {
        const auto twin = std::ranges::find(unpairedAfter, interfaceName(*input),
                                            [](const Node* node) { return interfaceName(*node); });
        if (twin == unpairedAfter.end()) {
            unpairedBefore.push_back(input->id);
        } else {
            pairs.push_back({input->id, (*twin)->id});
            unpairedAfter.erase(twin);
        }
    }
    for (std::size_t at = 0; unpairedBefore.size() == unpairedAfter.size() && at < unpairedBefore.size();
         ++at)
        pairs.push_back({unpairedBefore[at], unpairedAfter[at]->id});
    return pairs;
}

void copySamples(const Node& from, Graph& graph, NodeId to) {
    const auto* samples = attributeOf<Tensor>(from, "samples");
    const auto* shape = attributeOf<Shape>(graph.node(to), "shape");
    if (!samples || !shape || !(ops::holdsPictureFiles(from) || ops::samplesFit(*samples, *shape)))
        return;
    graph.update(to, [&](Node& input) {
        for (const char* name : {"samples", "resize", "scale", "mean", "deviation"}) {
            input.attributes.erase(name);
            if (const auto found = from.attributes.find(name); found != from.attributes.end())
                input.attributes.insert(*found);
        }
    });
}

Feed feedOf(const Both<Variant>& models, int side) {
    Graph graph = models[side].graph;
    return withErrorContext(sideNames[side],
                            [&] { return makeFeed(graph, builtinOperators(), models[side].options.inputs); });
}

/// Gives the second model the baseline's inputs. Returns why that is impossible, or an empty string.
std::string shareInputs(Both<Variant>& models) {
    auto& [before, after] = models;
    const std::vector<Both<NodeId>> pairs = pairedInputs(before.graph, after.graph);
    for (const auto& [from, to] : pairs)
        copySamples(before.graph.node(from), after.graph, to);
    const Both<Feed> feeds{feedOf(models, 0), feedOf(models, 1)};
    Both<InputValues> unpaired{feeds[0].samples[0], feeds[1].samples[0]};
    Both<InputChoices> pinned{before.options.inputs, after.options.inputs};
    bool differ = feeds[0].samples.size() != feeds[1].samples.size();
    for (const Both<NodeId>& pair : pairs) {
        if (!unpaired[0].contains(pair[0]) || !unpaired[1].contains(pair[1]))
            continue;
        const Tensor given = unpaired[0].at(pair[0]);
        const TensorType other = unpaired[1].at(pair[1]).type();
        if (given.type().shape != other.shape ||
            (given.element() != other.element && !(isFloat(given.element()) && isFloat(other.element))))
            return std::format("The input {} is {} in one and {} in the other",
                               interfaceName(before.graph.node(pair[0])), toString(given.type()),
                               toString(other));
        for (std::size_t at = 0; !differ && at < feeds[0].samples.size(); ++at)
            differ = feeds[0].samples[at].at(pair[0]) != feeds[1].samples[at].at(pair[1]);
        for (const int side : {0, 1}) {
            pinned[side].tensors[interfaceName(models[side].graph.node(pair[side]))] = given;
            pinned[side].pictures.clear();
            unpaired[side].erase(pair[side]);
        }
    }
    for (const int side : {0, 1}) {
        if (!unpaired[side].empty())
            return std::format("Only {} takes the input {}", sideNames[side],
                               interfaceName(models[side].graph.node(unpaired[side].begin()->first)));
    }
    // Generated data depends on an input's name and readers and so may differ. Both then get the baseline's.
    for (int side = 0; differ && side < 2; ++side)
        models[side].options.inputs = pinned[side];
    return {};
}

} // namespace

std::optional<double> Comparison::largestError() const {
    std::optional<double> largest;
    for (const ValueComparison& output : outputs) {
        if (!output.error)
            return std::nullopt;
        largest = std::max(largest.value_or(0), *output.error);
    }
    return largest;
}

std::string_view nameOf(NodeChange change) {
    constexpr std::array<std::string_view, 4> names{"same", "changed", "added", "removed"};
    return names.at(static_cast<std::size_t>(change));
}

Session openVariant(const Both<Variant>& models, int side) {
    return withErrorContext(sideNames[side], [&] {
        Session session(models[side].graph, models[side].options);
        session.run();
        return session;
    });
}

Comparison compareModels(Both<Variant> models, const ComparisonChoices& choices, const Progress& progress) {
    Comparison result{.nodes = compareNodes(models[0].graph, models[1].graph)};
    std::map<std::string, std::string> otherNames;
    for (const auto& [from, to] : pairedInputs(models[0].graph, models[1].graph))
        otherNames[interfaceName(models[0].graph.node(from))] = interfaceName(models[1].graph.node(to));
    const auto progressFrom = [&](double start) -> Progress {
        return [&progress, start](double done) { progress ? progress(start + done / 2) : void(); };
    };
    if (const std::string obstacle = shareInputs(models); obstacle.empty())
        compareValues(models, otherNames, choices, progressFrom(0), result);
    else
        result.notCompared.push_back(obstacle +
                                     ", so no value was compared, and each was timed on its own inputs.");
    compareTimes(models, choices.seconds, progressFrom(0.5), result);
    return result;
}

Comparison compareLatencies(const Both<Variant>& models, double seconds, const Progress& progress) {
    Comparison result;
    compareTimes(models, seconds, progress, result);
    return result;
}

} // namespace ty
