#pragma once

#include "engine/core/shape.h"

/// Some exporters name a size with an expression of other sizes, such as "past_length + length" or "(2*s0 +
/// 1)//2".
namespace ty {

/// The symbols in the dimension's expression. Empty for a plain symbol or a name that is not an expression.
std::vector<std::string> symbolsInExpression(const Dim& dim);

/// Replaces `symbol` with `size` in the dimension's expression. The result is a known size once no symbols
/// remain.
Dim substituted(const Dim& dim, std::string_view symbol, std::int64_t size);

} // namespace ty
