#pragma once

#include "engine/ir/graph.h"

/// Exporters write a constant once for each sample, as an LSTM's first state of zeros is.
namespace ty {

/// Gives the constant on a port, or that of a Constant node on it, this size along an axis, and returns true.
/// Returns false unless it only repeats itself along that axis. A weight that could be trained is left alone.
bool repeatConstant(Graph& graph, InputRef inputRef, int axis, std::int64_t size);

/// Whether it is the integers 0, 1, 2, … along this axis, and has no other axis longer than 1.
bool countsAlong(const Tensor& tensor, int axis);

/// Puts an Expand to these extents in front of a port, so that a parameter there stays one. Returns that
/// node.
NodeId expandAt(Graph& graph, InputRef inputRef, const Extents& extents);

} // namespace ty
