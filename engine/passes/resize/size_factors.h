#pragma once

#include "engine/core/shape.h"
#include "engine/passes/resize/alternatives.h"

/// Tracing axes that change their size through a Reshape.
namespace ty {

/// One axis, or one of the axes that were merged into another.
struct SizeFactor {
    std::int64_t was = 1;
    Dim is = 1;
    bool changes() const { return is != Dim(was); }
    bool operator==(const SizeFactor&) const = default;
};

using SizeFactors = std::vector<SizeFactor>;

SizeFactor productOf(const SizeFactors& factors);

/// Deals the input's factors out to the axes of the old result. Empty where that has no single answer: a
/// factor that changes would be split, or one that was 1 could go to either of two axes and there are no
/// `alternatives` to choose by.
std::optional<std::vector<SizeFactors>> dealFactors(const SizeFactors& input, const Extents& result,
                                                    Alternatives* alternatives);

} // namespace ty
