#pragma once

#include "widgets/document/document.h"

/// Edits of the selected wire. Each is one undo step, and throws Error when it is refused.
namespace ty::ui {

/// Adds an Output for the wire's value, or selects the existing one.
void makeOutputOfSelection(Document& document);

/// Makes the wire's value the only output, and removes the nodes that it does not depend on.
void cutAtSelection(Document& document);

} // namespace ty::ui
