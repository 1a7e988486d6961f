#include "widgets/tensors/view_kind.h"

#include "engine/ops/common/picture_axes.h"

namespace ty::ui {
namespace {

bool hasPlanes(const TensorFacts& facts) {
    return facts.rank() >= 3 && facts.extents.back() > 1 && facts.extents[facts.rank() - 2] > 1;
}

/// A tensor with three channels counts as an image. With one or four, it must also be an input of the model.
bool looksLikePicture(const TensorFacts& facts) {
    constexpr std::int64_t leastSide = 8;
    const std::optional<ops::PictureAxes> axes = ops::pictureAxesOf(toShape(facts.extents));
    if (!axes || facts.isWeight)
        return false;
    const Extents sizes = axes->sizesIn(facts.extents);
    return std::min(sizes[0], sizes[1]) >= leastSide &&
           (sizes[2] == 3 || (facts.isModelInput && facts.rank() == 4));
}

/// A waveform has one long axis, and a spectrogram has frequencies too.
bool looksLikeSound(const TensorFacts& facts) {
    constexpr std::int64_t mostValues = std::int64_t{1} << 24;
    const std::int64_t leastLength = facts.isInModelOfSound ? 64 : 8'000;
    const auto sides = std::ranges::count_if(facts.extents | std::views::drop(facts.rank() > 1 ? 1 : 0),
                                             [](std::int64_t size) { return size > 1; });
    return isFloat(facts.element) && !facts.isWeight && facts.classes.empty() && sides >= 1 && sides <= 2 &&
           std::ranges::max(facts.extents) >= leastLength && elementCount(facts.extents) <= mostValues;
}

bool looksLikeScores(const TensorFacts& facts) {
    return !facts.classes.empty() ||
           (facts.reachesOutput && isFloat(facts.element) && facts.classAxis() <= 1 &&
            facts.extents[facts.classAxis()] > 1 && !facts.isModelInput);
}

} // namespace

QString titleOf(ViewKind view, bool isWeight) {
    constexpr std::array titles{"Maps",      "Image",   "Heat map", "Values",
                                "Histogram", "Classes", "Sound",    "Photo"};
    return view == ViewKind::Maps && isWeight ? "Filters" : titles.at(static_cast<std::size_t>(view));
}

bool isOffered(ViewKind view, const TensorFacts& facts) {
    if (view == ViewKind::Sound || view == ViewKind::Photo)
        return suits(view, facts);
    const bool needsRoom = suits(ViewKind::Sound, facts) || suits(ViewKind::Photo, facts);
    return !needsRoom || view != (looksLikePicture(facts) ? ViewKind::Classes : ViewKind::Image);
}

ViewKind suggestedView(const TensorFacts& facts) {
    if (facts.hasPhoto && !facts.isModelInput)
        return ViewKind::Photo;
    if ((facts.sampleRate > 0 || facts.isMel) && suits(ViewKind::Sound, facts))
        return ViewKind::Sound;
    if (!suits(ViewKind::HeatMap, facts))
        return ViewKind::Values;
    if (!facts.isGradient && looksLikeScores(facts))
        return ViewKind::Classes;
    if (!facts.isGradient && looksLikePicture(facts))
        return ViewKind::Image;
    if (facts.rank() >= 4 && hasPlanes(facts))
        return ViewKind::Maps;
    // Such integers are indices, sizes or tokens, whose colours would say little.
    return isInteger(facts.element) && facts.rank() <= 2 && !facts.isWeight ? ViewKind::Values
                                                                            : ViewKind::HeatMap;
}

bool suits(ViewKind view, const TensorFacts& facts) {
    if (view == ViewKind::Values || view == ViewKind::Photo)
        return view == ViewKind::Values || facts.hasPhoto;
    if (!isNumber(facts.element) || elementCount(facts.extents) <= 1)
        return false;
    switch (view) {
    case ViewKind::Maps: return hasPlanes(facts);
    case ViewKind::Image: return looksLikePicture(facts);
    case ViewKind::Sound: return looksLikeSound(facts);
    case ViewKind::Classes: return facts.classAxis() <= 2 && !facts.isWeight;
    default: return true;
    }
}

} // namespace ty::ui
