#pragma once

#include "engine/model/model.h"

/// The exit head: a small classifier partway through a larger one, which answers for the samples that it is
/// sure of.
namespace ty::ui {

void buildExitHeadBody(Graph& graph, NodeId module);

/// Makes the head read the wire's value, and adds its loss, the Switches and the Merge. Training runs both
/// heads on every sample. Throws Error unless the wire leads to a classifier's Output.
void wireExitHead(Model& model, NodeId head, InputRef wire);

} // namespace ty::ui
