#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// The name of the weight that a port is bound to, or of the default of the Input that it is wired to. Null
/// if the port reads neither.
const std::string* weightReadAt(const Graph& graph, const Node& node, int port);

/// Replaces a weight's values, and keeps its role, PyTorch name and doubt.
void setWeightValues(Graph& graph, const std::string& name, const Tensor& values);

/// Sets a weight's role and clears its doubt.
void setWeightRole(Graph& graph, const std::string& name, WeightRole role);

/// Whether the weight can be frozen or unfrozen: it is a parameter, or might be one.
inline bool mayBeTrained(const Weight& weight) { return isParameter(weight.role) || !weight.doubt.empty(); }

/// Binds the readers of each Input that has a default and no samples to that default.
void bindInputDefaults(Graph& graph);

/// Whether all elements are equal. Freshly initialised biases and norm scales are, which is why exporters
/// find several of them identical.
bool holdsOneValue(const Tensor& tensor);

} // namespace ty
