#pragma once

#include "engine/passes/node_builder.h"

/// Embeddings in int8. Only the rows that are looked up are dequantised, so no runtime can fold the table
/// back to f32.
namespace ty {

/// A Gather or an Embedding that looks rows up in a large stored matrix of floats.
struct Embedding {
    Node node;
    std::string table; ///< The name of the weight.
    Source ids;
};

/// Empty for any other node.
std::optional<Embedding> asEmbedding(const Graph& graph, const Node& node);

/// A table as i8, and a column with each row's scale.
struct Int8Table {
    Binding bytes;
    Binding scales;
};

/// The table must be finite f32.
Int8Table quantiseTable(const NodeBuilder& builder, const Tensor& table);

/// Adds Mul(Cast(Gather(bytes, ids)), Gather(scales, ids)), and returns its result.
Value lookUpInInt8(const NodeBuilder& builder, const Int8Table& table, const Source& ids);

} // namespace ty
