#pragma once

#include "widgets/document/document.h"

/// Edits of the selected wire. Each is one undo step, and throws Error when it is refused.
namespace ty::ui {

/// Gives its value an Output, or selects the one that it has.
void makeOutputOfSelection(Document& document);

/// Makes its value the only output, and removes what that does not need.
void cutAtSelection(Document& document);

} // namespace ty::ui
