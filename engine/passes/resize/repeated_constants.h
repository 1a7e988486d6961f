#pragma once

#include "engine/ir/graph.h"

/// Exporters repeat some constants for each sample of the batch, such as an LSTM's initial state of zeros.
namespace ty {

/// Resizes one axis of the constant that a port reads, which is a bound weight or a Constant node. Returns
/// false, and changes nothing, unless all slices along that axis are equal. A weight that could be trained is
/// left alone.
bool repeatConstant(Graph& graph, InputRef inputRef, int axis, std::int64_t size);

/// Whether the tensor holds 0, 1, 2, … along this axis, and has no other axis longer than 1.
bool countsAlong(const Tensor& tensor, int axis);

/// Inserts an Expand to these extents before a port, so that a parameter there keeps its shape. Returns the
/// new node.
NodeId expandAt(Graph& graph, InputRef inputRef, const Extents& extents);

} // namespace ty
