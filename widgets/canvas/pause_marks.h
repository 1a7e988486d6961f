#pragma once

#include "widgets/canvas/node_face.h"

namespace ty::ui {

/// The debugger's marks for each node in `scope`. Progress inside a body shows on the node that owns the
/// body.
std::map<NodeId, PauseMarks> pauseMarksOf(const Pause& pause, const Graph& graph, NodeId scope);

} // namespace ty::ui
