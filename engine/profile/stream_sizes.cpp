#include "engine/profile/stream_sizes.h"

#include "engine/core/text.h"

namespace ty {

std::string describe(const InputShapes& shapes) {
    return join(shapes, ", ", [](const auto& input) { return input.first + " " + toString(input.second); });
}

std::optional<std::size_t> StreamSizes::findSetOf(std::int64_t sample) const {
    if (sample < 0 || sample >= std::ssize(setOfSample) || setOfSample[sample] >= sets.size())
        return std::nullopt;
    return setOfSample[sample];
}

void StreamSurvey::add(const InputShapes& shapes, const Padding& padding) {
    const auto [place, isNew] = places_.try_emplace(shapes, sizes_.sets.size());
    if (isNew)
        sizes_.sets.push_back({shapes});
    sizes_.sets[place->second].padding.add(padding);
    sizes_.setOfSample.push_back(place->second);
}

} // namespace ty
