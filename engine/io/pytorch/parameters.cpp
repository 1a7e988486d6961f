#include "engine/io/pytorch/parameters.h"

#include "engine/core/text.h"
#include "engine/io/pytorch/dropped_parameters.h"
#include "engine/io/pytorch/origins.h"
#include "engine/ir/topology.h"
#include "engine/ir/weights.h"

#include <algorithm>

namespace ty {
namespace {

constexpr auto untiedDoubt = "the exporter stored several copies of one parameter, which would drift apart; "
                             "export with optimize=False";

/// The ports that read the same weight in the file and the same tensor in PyTorch.
struct ReaderGroup {
    std::string weight;
    WeightOrigin origin;
    std::vector<InputRef> inputRefs;
};

bool isTransposeOf(const Tensor& matrix, const Tensor& other) {
    if (matrix.extents().size() != 2 || other.extents() != Extents{matrix.extents()[1], matrix.extents()[0]})
        return false;
    const std::int64_t columns = matrix.extents()[1];
    return std::ranges::all_of(std::views::iota(std::int64_t{0}, matrix.size()), [&](std::int64_t at) {
        return matrix.at(at) == other.at(at % columns * matrix.extents()[0] + at / columns);
    });
}

/// Gives each attention module its own copy of the Split of its projection weights. The exporter records no
/// call for that Split, and if two modules' parameters are equal, it keeps one Split, and one of each node
/// after it, for both.
class SplitSeparator {
public:
    SplitSeparator(Graph& graph, const PyTorchTrace& trace) : graph_(graph), original_(graph) {
        for (const NodeId id : topologicalOrder(original_)) {
            const Node& node = original_.node(id);
            const auto isOfSplit = [&](Value wire) { return ofSplits_.contains(wire.node); };
            const auto isStored = [&](int port) {
                return weightReadAt(original_, node, port) || isOfSplit(*node.wire(port));
            };
            const bool splitsWeight =
                node.is("Split") && weightReadAt(original_, node, 0) && trace.callOf(node).name.empty();
            if (splitsWeight || (std::ranges::any_of(node.wires(), isOfSplit) &&
                                 std::ranges::all_of(node.wiredPorts(), isStored)))
                ofSplits_.insert(id);
            else if (std::ranges::any_of(node.wires(), isOfSplit))
                rewire(id, node, trace.moduleOf(node));
        }
    }

    ServedModules served;

private:
    void rewire(NodeId id, const Node& node, const std::string& module) {
        for (const int port : node.wiredPorts()) {
            if (const Value wire = *node.wire(port); ofSplits_.contains(wire.node))
                graph_.connect({id, port}, Value{nodeFor(wire.node, module), wire.port});
        }
    }

    NodeId nodeFor(NodeId id, const std::string& module) {
        if (const auto known = copies_.find({id, module}); known != copies_.end())
            return known->second;
        Node copy = original_.node(id);
        copy.outputs = Texts(copy.outputs.size());
        const NodeId own = served.contains(id) ? graph_.add(copy) : id;
        served[own] = module;
        rewire(own, original_.node(id), module);
        return copies_[{id, module}] = own;
    }

    Graph& graph_;
    const Graph original_;
    std::set<NodeId> ofSplits_; ///< Such Splits, and what is computed from them alone.
    std::map<std::pair<NodeId, std::string>, NodeId> copies_;
};

class ParameterRestorer {
public:
    ParameterRestorer(Graph& graph, const PyTorchTrace& trace, const ServedModules& served)
        : graph_(graph), original_(graph) {
        for (const auto& [weight, ports] : traceWeightOrigins(original_, trace, served))
            separateWeight(weight, ports);
    }

    void tieCopies() {
        for (auto& [name, groups] : parameters_) {
            if (name.empty() || groups.size() < 2)
                continue;
            std::ranges::stable_partition(groups, [&](const auto& one) { return one.weight == name; });
            const auto isSplitOff = [](const ReaderGroup& one) {
                return !one.origin.piece.empty() && !one.origin.mayOverlap;
            };
            if (std::ranges::all_of(groups, isSplitOff))
                continue;
            bool areTied = true;
            for (const ReaderGroup& copy : groups | std::views::drop(1))
                areTied = tie(copy, groups[0]) && areTied;
            for (const ReaderGroup& group : areTied ? std::span<ReaderGroup>() : groups) {
                Weight weight = graph_.weights().at(group.weight);
                weight.doubt = weight.doubt.empty() ? untiedDoubt : weight.doubt;
                graph_.setWeight(group.weight, weight);
            }
        }
        graph_.removeUnusedWeights();
    }

private:
    /// Separates a merged weight by origin. The readers whose origin has the weight's name keep it, and each
    /// other group gets a copy.
    void separateWeight(const std::string& name, const std::map<InputRef, WeightOrigin>& ports) {
        std::vector<ReaderGroup> groups;
        std::map<std::tuple<WeightOrigin::Kind, std::string, std::string, bool>, std::size_t> places;
        for (const auto& [inputRef, origin] : ports) {
            const auto [place, isNew] = places.try_emplace(
                {origin.kind, origin.name, origin.piece, origin.isTransposed}, groups.size());
            if (isNew)
                groups.push_back({name, origin});
            groups[place->second].inputRefs.push_back(inputRef);
        }
        std::ranges::stable_partition(groups, [&](const auto& one) { return one.origin.name == name; });
        const Weight merged = original_.weights().at(name);
        for (ReaderGroup& group : groups) {
            const WeightOrigin& origin = group.origin;
            const bool isWhole = !origin.name.empty() && origin.piece.empty() && !origin.isTransposed;
            // A norm that is called twice has one set of statistics.
            if (merged.role == WeightRole::State && origin.kind == WeightOrigin::Kind::Buffer)
                group.weight =
                    statistics_.try_emplace(origin.name, name == origin.name ? name : freeName(origin.name))
                        .first->second;
            else if (&group != &groups.front())
                group.weight = freeName(isWhole ? origin.name : name);
            graph_.setWeight(group.weight, weightFor(group, merged));
            for (const InputRef& inputRef : group.weight == name ? std::span<InputRef>() : group.inputRefs)
                graph_.connect(inputRef, Binding{group.weight});
            if (group.origin.kind == WeightOrigin::Kind::Parameter)
                parameters_[group.origin.name].push_back(group);
        }
    }

    Weight weightFor(const ReaderGroup& group, const Weight& merged) const {
        const WeightOrigin& origin = group.origin;
        const auto isStatistic = [&](InputRef inputRef) {
            return original_.node(inputRef.node).is("BatchNormalization") && inputRef.port > 2;
        };
        if (origin.kind == WeightOrigin::Kind::Unknown)
            return merged;
        if (origin.kind != WeightOrigin::Kind::Parameter)
            return {merged.tensor, std::ranges::any_of(group.inputRefs, isStatistic) ? WeightRole::State
                                                                                     : WeightRole::Constant};
        return {merged.tensor, merged.role == WeightRole::Frozen ? WeightRole::Frozen : WeightRole::Trainable,
                origin.name, origin.doubt};
    }

    std::string freeName(const std::string& wanted) const {
        return unusedName(wanted,
                          [this](const std::string& taken) { return graph_.weights().contains(taken); });
    }

    /// Connects the readers of `copy` to the weight of `first`, through a Transpose or a Reshape if
    /// necessary. Returns false if the two do not hold the same whole tensor.
    bool tie(const ReaderGroup& copy, const ReaderGroup& first) {
        const Tensor values = graph_.weights().at(copy.weight).tensor;
        const Tensor own = graph_.weights().at(first.weight).tensor;
        const bool isTransposed = copy.origin.isTransposed != first.origin.isTransposed;
        if (!copy.origin.piece.empty() || !first.origin.piece.empty() ||
            !(isTransposed ? isTransposeOf(values, own) : std::ranges::equal(values.bytes(), own.bytes())))
            return false;
        for (const InputRef& inputRef : copy.inputRefs) {
            const Node reader = graph_.node(inputRef.node);
            if (!isTransposed && values.extents() == own.extents()) {
                graph_.connect(inputRef, Binding{first.weight});
                continue;
            }
            const NodeId id = graph_.add({.name = reader.name + "_weight",
                                          .op = isTransposed ? "Transpose" : "Reshape",
                                          .opset = reader.opset,
                                          .inputs = {Binding{first.weight}},
                                          .outputs = Texts(1),
                                          .parent = reader.parent});
            if (!isTransposed)
                graph_.bind({id, 1}, graph_.node(id).name + ".shape",
                            {Tensor::fromIntegers(values.extents())});
            graph_.connect(inputRef, Value{id, 0});
        }
        return true;
    }

    Graph& graph_;
    const Graph original_;
    std::map<std::string, std::vector<ReaderGroup>> parameters_; ///< By their names in PyTorch.
    /// Each running statistic's weight, by its name in PyTorch.
    std::map<std::string, std::string> statistics_;
};

} // namespace

bool hasModuleParameters(const Graph& graph) {
    return !std::ranges::all_of(graph.weights() | std::views::values, &std::string::empty,
                                &Weight::parameter);
}

void restorePyTorchParameters(Model& model) {
    const PyTorchTrace trace(model.metadata);
    if (!trace.exists())
        return;
    const ServedModules served = SplitSeparator(model.graph, trace).served;
    ParameterRestorer(model.graph, trace, served).tieCopies();
    restoreDroppedParameters(model.graph, trace);
}

void restoreGradientStops(Model& model) {
    const PyTorchTrace trace(model.metadata);
    const Graph original = model.graph;
    for (const Node* identity : original.nodesOf("Identity")) {
        // An Identity that restoreDroppedParameters() added has no traced call, but is named after the value.
        if (trace.exists() &&
            (trace.callOf(*identity).op == "detach" || operatorOfValue(identity->name) == "detach"))
            model.graph.update(identity->id,
                               [](Node& node) { node.attributes["propagate_back"] = std::int64_t{0}; });
    }
    for (const Node* gather : original.nodesOf("Gather")) {
        const TracedCall call = trace.callOf(*gather);
        if (const std::int64_t row = parseNumber<std::int64_t>(call.argument(2)).value_or(-1);
            call.op == "embedding" && row >= 0)
            model.graph.update(gather->id, [row](Node& node) { node.attributes["padding_index"] = row; });
    }
}

} // namespace ty
