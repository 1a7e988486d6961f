#pragma once

#include "widgets/document/document.h"

namespace ty::ui {

/// Puts the selected nodes on the true branch of a Switch, in one undo step. On the false one, their input
/// passes by them. Selects the Constant that decides it. Throws Error if they cannot be wrapped.
void makeConditional(Document& document);

} // namespace ty::ui
