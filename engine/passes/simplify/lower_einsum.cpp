// Before: y = Einsum(a, b)      After: y = Transpose(Reshape(MatMul(a as matrices, b as matrices)))
// Before: y = Einsum(a)         After: y = Transpose(a), if it only reorders axes

#include "engine/ops/common/einsum.h"
#include "engine/passes/passes.h"

#include <algorithm>

namespace ty {
namespace {

bool hasLabel(const std::string& labels, char label) { return labels.find(label) != std::string::npos; }

/// Whether each label appears in at least two of the three terms, never twice in one input, and no axis is
/// broadcast or empty.
bool isPlainProduct(const NodeContext& context, const ops::Equation& equation) {
    for (const int port : {0, 1}) {
        const std::string& labels = equation.inputs[port];
        for (std::size_t axis = 0; axis < labels.size(); ++axis) {
            const char label = labels[axis];
            const Dim& size = context.shape(port)[axis];
            if (!size.isExact() || size == Dim(0) || size != equation.sizes.at(label) ||
                std::ranges::count(labels, label) > 1 ||
                !(hasLabel(equation.inputs[1 - port], label) || hasLabel(equation.output, label)))
                return false;
        }
    }
    return product(context.shape(0)).isExact() && product(context.shape(1)).isExact();
}

Integers placesIn(const std::string& labels, const std::string& wanted) {
    Integers places;
    for (const char label : wanted)
        places.push_back(static_cast<std::int64_t>(labels.find(label)));
    return places;
}

Value addAsMatMul(const NodeBuilder& builder, const Node& node, const ops::Equation& equation) {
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
        Shape sizes;
        for (const char label : labels)
            sizes.push_back(equation.sizes.at(label));
        return sizes;
    };
    const auto reshaped = [&](Value value, const Shape& shape) {
        return builder.add("reshaped", "Reshape",
                           {value, builder.sizes("shape", shape, {ElementType::I64, {std::ssize(shape)}})},
                           {{"allowzero", std::int64_t{1}}});
    };
    const auto asMatrices = [&](int port, const std::string& first, const std::string& second) {
        const Value ordered =
            builder.add("ordered", "Transpose", {node.inputs[port]},
                        {{"perm", placesIn(equation.inputs[port], batch + first + second)}});
        return reshaped(ordered,
                        {product(sizesOf(batch)), product(sizesOf(first)), product(sizesOf(second))});
    };
    const Value multiplied =
        builder.add("product", "MatMul", {asMatrices(0, rows, summed), asMatrices(1, summed, columns)});
    return builder.add("result", "Transpose", {reshaped(multiplied, sizesOf(batch + rows + columns))},
                       {{"perm", placesIn(batch + rows + columns, equation.output)}});
}

} // namespace

void lowerEinsum(Rewriter& rewriter, const Node& node) {
    if (!rewriter.match(node, "Einsum") || node.inputCount() > 2 || !rewriter.isValid(node))
        return;
    const NodeContext context = rewriter.contextOf(node);
    const ops::Equation equation = ops::equationOf(context);
    const NodeBuilder builder = rewriter.builderFor(node);
    if (node.inputCount() == 2 && isPlainProduct(context, equation))
        rewriter.replace(node, addAsMatMul(builder, node, equation));
    else if (node.inputCount() == 1 && std::ranges::is_permutation(equation.inputs[0], equation.output))
        rewriter.replace(node, builder.add("reordered", "Transpose", {node.inputs[0]},
                                           {{"perm", placesIn(equation.inputs[0], equation.output)}}));
}

} // namespace ty
