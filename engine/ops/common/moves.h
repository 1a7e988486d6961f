#pragma once

#include "engine/ops/common/rules.h"

/// Helpers for operators that only copy blocks of bytes, and for operators that accept their tensors either
/// as separate inputs or as one table.
namespace ty::ops {

/// One input of a node, or one entry of a table input.
struct Part {
    int port = 0;
    /// The byte offset in the port's buffer. It is valid only for concrete shapes.
    std::size_t offset = 0;
    TensorType type;
};

std::vector<Part> entriesAt(const NodeContext& context, int port);

/// The table's entries if the only input is a table, or else the node's inputs. Throws Error unless there is
/// at least one, and all are tensors of the same element type.
std::vector<Part> tensorsOf(const NodeContext& context);

/// A strided copy from an input to the output: `rows` blocks of `bytes` bytes. Offsets and strides are in
/// bytes.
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

/// Completes an operator whose output is assembled by copying from its inputs. No input byte may be copied
/// twice, because the backward kernel makes the same copies in reverse, without accumulating.
Operator moving(Operator definition, const std::function<Moves(const NodeContext&)>& movesOf);

} // namespace ty::ops
