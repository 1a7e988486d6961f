#include "engine/io/onnx/roles.h"

#include "engine/ir/bodies.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// Exporters write a Linear layer on sequences as a MatMul and an Add, and an Embedding as a Gather.
enum class WeightUse : std::uint8_t { LayerParameter, Matrix, Offset, Factor };

std::optional<WeightUse> useOf(const Node& node, const InputPort& port) {
    if (port.kind == PortKind::Parameter)
        return port.role == WeightRole::Trainable ? std::optional(WeightUse::LayerParameter) : std::nullopt;
    if (node.is("MatMul") || node.is("Gather"))
        return WeightUse::Matrix;
    if (node.is("Add"))
        return WeightUse::Offset;
    return node.is("Mul") ? std::optional(WeightUse::Factor) : std::nullopt;
}

/// A mask, or a table of sines and cosines. Its first rows give it away.
bool looksComputed(const Tensor& tensor) {
    constexpr std::int64_t mostValuesRead = 4096;
    constexpr double maskingOffset = -1e4;
    bool hasZero = false;
    double largest = 0;
    for (std::int64_t at = 0; at < std::min(tensor.size(), mostValuesRead); ++at) {
        const double value = tensor.at(at);
        if (!std::isfinite(value) || value <= maskingOffset)
            return true;
        hasZero = hasZero || value == 0;
        largest = std::max(largest, std::abs(value));
    }
    return hasZero && largest == 1;
}

bool looksLearnt(const Tensor& tensor, WeightUse use) {
    if (!isFloat(tensor.element()))
        return false;
    if (use == WeightUse::LayerParameter)
        return true;
    const auto longAxes = std::ranges::count_if(tensor.extents(), [](std::int64_t size) { return size > 1; });
    if (longAxes == 0 || (use == WeightUse::Matrix && tensor.extents().size() != 2) ||
        (use == WeightUse::Factor && longAxes > 1))
        return false;
    return !looksComputed(tensor);
}

/// The ports whose values a node passes on, in another order at most.
int rearrangedPortCount(const Node& node) {
    constexpr std::array rearrangers{"Cast",  "CastLike", "Expand",  "Flatten",   "Identity", "Reshape",
                                     "Slice", "Split",    "Squeeze", "Transpose", "Unsqueeze"};
    if (node.is("Concat"))
        return node.inputCount();
    return std::ranges::any_of(rearrangers, [&](const char* op) { return node.is(op); }) ? 1 : 0;
}

class RoleFinder {
public:
    explicit RoleFinder(Graph& graph) : graph_(graph) {}

    void look(const Node& node, int port, const InputPort& definition) {
        if (const std::string* name = weightAt(outermost({node.id, port}));
            name && definition.kind == PortKind::Parameter)
            setRole(*name, definition.role);
        else if (const std::optional<WeightUse> use = useOf(node, definition))
            trace({node.id, port}, *use);
    }

private:
    /// Where the value enters the modules that this port is in.
    Inlet outermost(Inlet inlet) const {
        for (const Value* value = graph_.node(inlet.node).wire(inlet.port);
             value && graph_.node(value->node).is("BodyInput");
             value = graph_.node(inlet.node).wire(inlet.port))
            inlet = inletOf(graph_, graph_.node(value->node));
        return inlet;
    }

    const std::string* weightAt(Inlet inlet) const { return graph_.node(inlet.node).boundWeight(inlet.port); }

    void setRole(const std::string& name, WeightRole role) {
        graph_.setWeight(name, {graph_.weights().at(name).tensor, role});
    }

    /// An LSTM's gates are put in order, and attention's projections cut apart, by nodes of their own.
    void trace(Inlet start, WeightUse use) {
        for (std::vector pending{start}; !pending.empty();) {
            const Inlet inlet = outermost(pending.back());
            pending.pop_back();
            if (const std::string* name = weightAt(inlet);
                name && looksLearnt(graph_.weights().at(*name).tensor, use))
                setRole(*name, WeightRole::Trainable);
            const Value* wire = graph_.node(inlet.node).wire(inlet.port);
            if (!wire || !traced_.emplace(wire->node, use).second)
                continue;
            for (int port = 0; port < rearrangedPortCount(graph_.node(wire->node)); ++port)
                pending.push_back({wire->node, port});
        }
    }

    Graph& graph_;
    std::set<std::pair<NodeId, WeightUse>> traced_;
};

} // namespace

void assignWeightRoles(Graph& graph, const Registry& registry) {
    RoleFinder finder(graph);
    for (const Node& node : graph.nodes()) {
        const Operator* definition = registry.find(node);
        for (int port = 0; definition && port < node.inputCount(); ++port) {
            if (const InputPort* input = definition->inputPort(port))
                finder.look(node, port, *input);
        }
    }
}

} // namespace ty
