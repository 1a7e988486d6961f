#pragma once

#include "engine/ops/common/rules.h"

/// For operators that join, split or pick, and for those that take either wires or a table.
namespace ty::ops {

/// One wire of a node, or one entry of the table on it.
struct Part {
    int port = 0;
    std::size_t offset = 0; ///< In the port's bytes. Only for concrete shapes.
    TensorType type;
};

std::vector<Part> entriesAt(const NodeContext& context, int port);

/// The entries of a lone table, or else the node's inputs. Throws Error unless there are some, and all are
/// tensors of one element type.
std::vector<Part> tensorsOf(const NodeContext& context);

/// `rows` runs of `bytes` bytes, from an input to the output.
struct Move {
    int port = 0;
    std::size_t from = 0;
    std::size_t to = 0;
    std::size_t bytes = 0;
    std::int64_t rows = 1;
    std::size_t fromStride = 0;
    std::size_t toStride = 0;
};

using Moves = std::vector<Move>;

/// Completes an operator whose output is copied together from its inputs, no byte of them twice. Its
/// gradient is then the same moves, backwards.
Operator moving(Operator definition, const std::function<Moves(const NodeContext&)>& movesOf);

} // namespace ty::ops
