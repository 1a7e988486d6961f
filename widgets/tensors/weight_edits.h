#pragma once

#include "widgets/document/document.h"

namespace ty::ui {

/// Sets one element of a weight, as one undo step. Throws Error for text that its type cannot hold.
void typeWeightElement(Document& document, const std::string& name, std::int64_t offset,
                       std::string_view text);

} // namespace ty::ui
