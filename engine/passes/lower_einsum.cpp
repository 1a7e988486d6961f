// Before: y = Einsum(a, b)      After: y = Transpose(Reshape(MatMul(a as matrices, b as matrices)))

#include "engine/ops/einsum.h"
#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {
namespace {

bool hasLabel(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

/// Each label stands once in each of at least two of the three terms, and no axis is broadcast or empty.
bool isPlainProduct(const NodeContext& context, const ops::Equation& equation) {
    for (const int port : {0, 1}) {
        const std::string& labels = equation.inputs[port];
        for (std::size_t axis = 0; axis < labels.size(); ++axis) {
            const char label = labels[axis];
            const Dim& size = context.shape(port)[axis];
            if (size.size() < 1 || size != equation.sizes.at(label) ||
                std::ranges::count(labels, label) > 1 ||
                !(hasLabel(equation.inputs[1 - port], label) || hasLabel(equation.output, label)))
                return false;
        }
    }
    return true;
}

Integers placesIn(const std::string& labels, const std::string& wanted) {
    Integers places;
    for (const char label : wanted)
        places.push_back(static_cast<std::int64_t>(labels.find(label)));
    return places;
}

void rewriteAsProduct(Graph& graph, const Registry& registry, const Node& node,
                      const ops::Equation& equation) {
    std::string batch;
    std::string rows;
    std::string columns;
    std::string summed;
    for (const char label : equation.sizes | std::views::keys) {
        const bool isShared = hasLabel(equation.inputs[0], label) && hasLabel(equation.inputs[1], label);
        (isShared                              ? (hasLabel(equation.output, label) ? batch : summed)
         : hasLabel(equation.inputs[0], label) ? rows
                                               : columns) += label;
    }
    const auto sizesOf = [&](const std::string& labels) {
        Extents sizes;
        for (const char label : labels)
            sizes.push_back(equation.sizes.at(label).size());
        return sizes;
    };
    const auto reshaped = [&](Value value, const Extents& extents) {
        const Value result = addHelper(graph, node, registry.get("Reshape"), {value});
        graph.bind({result.node, 1}, node.name, {Tensor::fromIntegers(extents)});
        return result;
    };
    const auto asMatrices = [&](int port, const std::string& first, const std::string& second) {
        const Value ordered = addHelper(graph, node, registry.get("Transpose"), {node.inputs[port]},
                                        {{"perm", placesIn(equation.inputs[port], batch + first + second)}});
        return reshaped(ordered, {elementCount(sizesOf(batch)), elementCount(sizesOf(first)),
                                  elementCount(sizesOf(second))});
    };
    const Value product = addHelper(graph, node, registry.get("MatMul"),
                                    {asMatrices(0, rows, summed), asMatrices(1, summed, columns)});
    const Value unfolded = reshaped(product, sizesOf(batch + rows + columns));
    graph.update(node.id, [&](Node& last) {
        last.op = "Transpose";
        last.inputs = {unfolded};
        last.attributes = {{"perm", placesIn(batch + rows + columns, equation.output)}};
    });
}

} // namespace

bool lowerEinsum(Graph& graph, const Registry& registry, const Analysis& analysis) {
    bool changed = false;
    for (const NodeId id : analysis.order) {
        if (const Node& node = graph.node(id); !node.is("Einsum") || node.inputCount() != 2 || node.gate ||
                                               analysis.of(id).state != NodeState::Valid)
            continue;
        const NodeContext context = contextOf(graph, registry, analysis, id);
        if (const ops::Equation equation = ops::equationOf(context); isPlainProduct(context, equation)) {
            rewriteAsProduct(graph, registry, Node(context.node()), equation);
            changed = true;
        }
    }
    return changed;
}

} // namespace ty
