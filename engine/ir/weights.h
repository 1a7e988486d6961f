#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// The weight that a port is bound to, or that is the default of the Input on its wire. Null for any other.
const std::string* weightReadAt(const Graph& graph, const Node& node, int port);

/// Keeps the weight's role, and what its file said of it.
void setWeightValues(Graph& graph, const std::string& name, const Tensor& values);

/// This also settles any doubt about it.
void setWeightRole(Graph& graph, const std::string& name, WeightRole role);

/// Whether freezing or unfreezing applies to it: it is a parameter, or might be one.
inline bool mayBeTrained(const Weight& weight) { return isParameter(weight.role) || !weight.doubt.empty(); }

/// Binds the readers of each Input that has a default and no samples to that default.
void bindInputDefaults(Graph& graph);

/// As a fresh bias or norm does, which is why exporters find several of them equal.
bool holdsOneValue(const Tensor& tensor);

} // namespace ty
