#pragma once

#include "engine/core/shape.h"
#include "engine/passes/resize/alternatives.h"

/// These functions trace axes whose sizes change through a Reshape.
namespace ty {

/// The old and new size of an axis, or of one of the axes that were merged into it.
struct SizeFactor {
    std::int64_t was = 1;
    Dim is = 1;
    bool changes() const { return is != Dim(was); }
    bool operator==(const SizeFactor&) const = default;
};

using SizeFactors = std::vector<SizeFactor>;

SizeFactor productOf(const SizeFactors& factors);

/// Distributes the input's factors over the axes of the old result. Empty if there is no single answer: a
/// factor that changes would be split, or a factor that was 1 could go to either of two axes and
/// `alternatives` is null.
std::optional<std::vector<SizeFactors>> distributeFactors(const SizeFactors& input, const Extents& result,
                                                          Alternatives* alternatives);

} // namespace ty
