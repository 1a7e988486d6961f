#pragma once

#include "engine/ir/graph.h"

/// Builds the layers whose weights are block-quantised. Weights of one name and content are stored once, so a
/// head can share its embedding's.
namespace ty {

/// Each column of a product, or each row of a table, is a row of these tensors.
struct BlockMatrix {
    Tensor codes;
    Tensor scales;
    std::optional<Tensor> zeroPoints;
    std::int64_t bits = 0;
    std::int64_t blockLength = 0;
};

/// The weight gets a suffix if another tensor has the name.
Binding bindShared(Graph& graph, const std::string& name, const Tensor& tensor,
                   WeightRole role = WeightRole::Constant);

/// Turns a node into the product of its first input with the matrix. `bias` may be empty.
void makeBlockProduct(Graph& graph, NodeId id, const std::string& weightName, const BlockMatrix& matrix,
                      std::int64_t depth, const Source& bias);

/// Adds nodes that dequantise only the rows that are looked up. The codes must have 8 bits, and `ids` has
/// `rank` axes.
Value appendBlockLookUp(Graph& graph, const std::string& name, const BlockMatrix& table, const Source& ids,
                        int rank, NodeId parent = topLevel);

} // namespace ty
