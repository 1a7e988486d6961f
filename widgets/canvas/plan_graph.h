#pragma once

#include "engine/runtime/step.h"

namespace ty::ui {

/// A plan as a graph that can be laid out: a node for each step, and a wire for each result that it reads.
/// Where a step reads a result whose shape only a run tells, the wire comes from the latest step that
/// computes the value.
Graph graphOfSteps(const std::vector<StepInfo>& steps, const Graph& model);

inline NodeId nodeOfStep(std::int64_t step) { return static_cast<NodeId>(step + 1); }
inline std::int64_t stepOfNode(NodeId id) { return static_cast<std::int64_t>(id) - 1; }

} // namespace ty::ui
