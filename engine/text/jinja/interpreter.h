#pragma once

#include "engine/text/jinja/syntax.h"
#include "engine/text/jinja/value.h"

#include <map>

namespace ty::jinja {

using Variables = std::map<std::string_view, Value>;

/// Throws Error, with the line.
std::string render(const SyntaxTree& tree, Heap& heap, Variables variables);

} // namespace ty::jinja
