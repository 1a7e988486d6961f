#pragma once

#include "widgets/canvas/node_face.h"

namespace ty::ui {

/// For each node in `scope`. What happens inside a body shows on the node that has it.
std::map<NodeId, PauseMarks> pauseMarksOf(const Pause& pause, const Graph& graph, NodeId scope);

} // namespace ty::ui
