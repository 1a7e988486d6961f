#include "engine/quantise/embeddings.h"

#include "engine/ops/common/int8_weights.h"
#include "engine/ops/control/preparation.h"

namespace ty {

std::optional<Embedding> asEmbedding(const Graph& graph, const Node& node) {
    // A smaller table saves little, and is often not learned.
    constexpr std::int64_t leastRows = 256;
    constexpr std::int64_t leastColumns = 16;
    const bool gathersRows = node.is("Gather") && ops::settingOf<std::int64_t>(node, "axis") == 0;
    if (!gathersRows && !node.is(own::embedding))
        return std::nullopt;
    const int tablePort = gathersRows ? 0 : 1;
    const Tensor* table = graph.boundTensor(node, tablePort);
    if (!table || !node.wire(1 - tablePort) || !isFloat(table->element()) || table->extents().size() != 2 ||
        table->extents()[0] < leastRows || table->extents()[1] < leastColumns)
        return std::nullopt;
    return Embedding{node, *node.boundWeight(tablePort), node.source(1 - tablePort)};
}

Int8Table quantiseTable(const NodeBuilder& builder, const Tensor& table) {
    // The rows are never multiplied as bytes, so they get all 8 bits on any CPU.
    const auto [bytes, scales] = ops::quantiseWeights(table, 0, std::numeric_limits<std::int8_t>::max());
    return {
        builder.constant("bytes", bytes),
        builder.constant("scales", Tensor::fromBytes(ElementType::F32, {scales.size(), 1}, scales.bytes()))};
}

Value lookUpInInt8(const NodeBuilder& builder, const Int8Table& table, const Source& ids) {
    const Value bytes = builder.add("bytes", "Gather", {table.bytes, ids});
    const Value scales = builder.add("scales", "Gather", {table.scales, ids});
    return builder.add("rows", "Mul", {builder.cast("floats", bytes, ElementType::F32), scales});
}

} // namespace ty
