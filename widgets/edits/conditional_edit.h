#pragma once

#include "widgets/document/document.h"

namespace ty::ui {

/// Puts the selected nodes on the true branch of a Switch, in one undo step. The false branch passes their
/// input through unchanged. Selects the Constant that is the condition. Throws Error if the nodes cannot be
/// wrapped.
void makeConditional(Document& document);

} // namespace ty::ui
