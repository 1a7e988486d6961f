#pragma once

#include "engine/ir/graph.h"

/// Exporters write a constant once for each sample, as an LSTM's first state of zeros is.
namespace ty {

/// Gives the constant on a port, or that of a Constant node on it, this size along an axis, and returns true.
/// Returns false unless it only repeats itself along that axis. A weight that could be trained is left alone.
bool repeatConstant(Graph& graph, Inlet inlet, int axis, std::int64_t size);

} // namespace ty
