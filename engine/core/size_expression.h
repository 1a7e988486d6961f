#pragma once

#include "engine/core/shape.h"

/// Exporters name some sizes by how they follow from others, as in "past_length + length" or "(2*s0 + 1)//2".
namespace ty {

/// The symbols in such a name. Empty for a plain symbol, and for any name that is no expression.
std::vector<std::string> symbolsInExpression(const Dim& dim);

/// With a number in place of one symbol. It is a known size once it has none left.
Dim substituted(const Dim& dim, std::string_view symbol, std::int64_t size);

} // namespace ty
