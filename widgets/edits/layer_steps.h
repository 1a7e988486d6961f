#pragma once

#include "widgets/document/document.h"

/// Going through the layers of a stack. These change only what is shown.
namespace ty::ui {

/// Opens a node's body or, for a stack, its first layer.
void goInside(Document& document, NodeId id);

/// Shows the same place in another layer, going round at the ends. Throws Error outside a stack.
void stepLayer(Document& document, int distance);

} // namespace ty::ui
