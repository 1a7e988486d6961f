#pragma once

#include "engine/text/jinja/syntax.h"

namespace ty::jinja {

/// Jinja resolves names when it compiles. If a scope's first mention of a name is to set it, outside any
/// `if`, and no enclosing scope mentions it, then it is undefined from the scope's start, even if the caller
/// gave it a value. Only a nested scope that runs before the `set` can tell.
HiddenNames findHiddenNames(const SyntaxNode& root);

} // namespace ty::jinja
