#pragma once

#include "engine/shrink/jobs.h"
#include "widgets/run/result_store.h"

namespace ty::ui {

/// The nodes that lose most by the cut, and the modules and groups around them.
std::set<NodeId> nodesShowing(const Graph& graph, const CutTrial& trial);

/// Colours each node by the best of the cuts that it shows, and marks each attention with its best heads. The
/// least harm for each millisecond is hottest, and must come first in `trials`.
NodeOverlay overlayOf(const Graph& graph, const std::vector<CutTrial>& trials);

/// Two significant digits, without an exponent.
QString formatHarm(double harm);

} // namespace ty::ui
