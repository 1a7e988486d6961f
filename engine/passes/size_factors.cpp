#include "engine/passes/size_factors.h"

#include <algorithm>
#include <numeric>

namespace ty {
namespace {

/// `ones` were all 1, and fall between two larger axes, where the result has the axes [first, last) of 1.
bool dealOnes(SizeFactors ones, std::size_t first, std::size_t last, std::vector<SizeFactors>& axes) {
    if (std::ranges::none_of(ones, &SizeFactor::changes))
        return true;
    if (ones.size() == last - first) {
        for (std::size_t axis = first; axis < last; ++axis)
            axes[axis] = {ones[axis - first]};
        return true;
    }
    // With no axis of their own, they join a neighbour if they have only one.
    const bool joinsNext = first == last && first == 0 && !axes.empty();
    const bool joinsPrevious = first == last && last == axes.size() && !axes.empty();
    // A batch stays in front when the axes of 1 behind it come or go.
    const bool staysFirst = first == 0 && last > 0 &&
                            std::none_of(ones.begin() + 1, ones.end(), std::mem_fn(&SizeFactor::changes)) &&
                            ones.size() > last;
    if (last - first != 1 && !joinsNext && !joinsPrevious && !staysFirst)
        return false;
    std::ranges::copy_if(ones, std::back_inserter(axes[joinsPrevious ? last - 1 : first]),
                         &SizeFactor::changes);
    return true;
}

} // namespace

SizeFactor productOf(const SizeFactors& factors) {
    std::int64_t was = 1;
    Shape sizes;
    for (const SizeFactor& factor : factors) {
        was *= factor.was;
        sizes.push_back(factor.is);
    }
    return {was, product(sizes)};
}

std::optional<std::vector<SizeFactors>> dealFactors(const SizeFactors& input, const Extents& result) {
    if (productOf(input).was != elementCount(result) || elementCount(result) == 0)
        return std::nullopt;
    // Neighbours that stay as they are may be regrouped in any way, as 4×6 is into 8×3.
    SizeFactors factors;
    for (const SizeFactor& factor : input) {
        const auto isPlain = [](const SizeFactor& one) { return one.was > 1 && !one.changes(); };
        if (!factors.empty() && isPlain(factors.back()) && isPlain(factor))
            factors.back() = productOf({factors.back(), factor});
        else
            factors.push_back(factor);
    }

    std::vector<SizeFactors> axes(result.size());
    auto next = factors.begin();
    for (std::size_t axis = 0;; ++axis) {
        const auto larger =
            std::find_if(next, factors.end(), [](const SizeFactor& one) { return one.was > 1; });
        const std::size_t first = axis;
        while (axis < result.size() && result[axis] == 1)
            ++axis;
        if (!dealOnes({next, larger}, first, axis, axes))
            return std::nullopt;
        next = larger;
        if (axis == result.size())
            return axes;
        for (std::int64_t left = result[axis]; left > 1;) {
            if (left % next->was == 0) {
                left /= next->was;
                axes[axis].push_back(*next++);
            } else if (next->was % left == 0 && !next->changes()) {
                axes[axis].push_back({left, left});
                *next = {next->was / left, next->was / left};
                left = 1;
            } else {
                return std::nullopt;
            }
        }
    }
}

} // namespace ty
