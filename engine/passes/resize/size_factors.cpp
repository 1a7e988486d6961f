#include "engine/passes/resize/size_factors.h"

#include "engine/core/text.h"

#include <algorithm>
#include <format>
#include <numeric>

namespace ty {
namespace {

/// The result axes that factors of size 1 may go to, the likeliest first. The factors lie between two larger
/// axes, where the result's axes [first, last) have size 1.
std::vector<std::size_t> placesForOnes(const SizeFactors& ones, std::size_t first, std::size_t last,
                                       std::size_t rank, bool splitsNext) {
    // The batch stays the first axis when axes of size 1 after it are added or removed.
    const bool staysFirst = first == 0 && last > 0 && ones.size() > last &&
                            std::none_of(ones.begin() + 1, ones.end(), std::mem_fn(&SizeFactor::changes));
    std::vector<std::size_t> places(staysFirst ? 1 : last - first);
    std::iota(places.begin(), places.end(), first);
    if (first < last)
        return places;
    if (first > 0)
        places.push_back(first - 1);
    // Attention merges the batch with the heads that it splits off the next axis.
    if (last < rank)
        places.insert(splitsNext ? places.begin() : places.end(), last);
    return places;
}

/// Assigns factors that were 1 to the result's axes. Given the number of candidate axes, `choose` picks one.
bool distributeOnes(const SizeFactors& ones, std::size_t first, std::size_t last, bool splitsNext,
                    const std::function<std::optional<std::size_t>(std::size_t)>& choose,
                    std::vector<SizeFactors>& axes) {
    if (std::ranges::none_of(ones, &SizeFactor::changes))
        return true;
    if (ones.size() == last - first) {
        for (std::size_t axis = first; axis < last; ++axis)
            axes[axis] = {ones[axis - first]};
        return true;
    }
    const std::vector<std::size_t> places = placesForOnes(ones, first, last, axes.size(), splitsNext);
    const std::optional<std::size_t> chosen = places.size() > 1 ? choose(places.size()) : 0;
    if (places.empty() || !chosen)
        return false;
    std::ranges::copy_if(ones, std::back_inserter(axes[places[*chosen]]), &SizeFactor::changes);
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

std::optional<std::vector<SizeFactors>> distributeFactors(const SizeFactors& input, const Extents& result,
                                                          Alternatives* alternatives) {
    if (productOf(input).was != elementCount(result) || elementCount(result) == 0)
        return std::nullopt;
    // Adjacent axes whose sizes do not change may be regrouped in any way, as 4×6 is into 8×3.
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
        const auto choose = [&](std::size_t count) -> std::optional<std::size_t> {
            if (!alternatives)
                return std::nullopt;
            return alternatives->choose(
                std::format("{} as {}",
                            join(input, " ", [](const SizeFactor& one) { return std::to_string(one.was); }),
                            toString(result)),
                count);
        };
        const bool splitsNext = larger != factors.end() && axis < result.size() && result[axis] < larger->was;
        if (!distributeOnes({next, larger}, first, axis, splitsNext, choose, axes))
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
