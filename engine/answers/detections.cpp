#include "engine/answers/detections.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

constexpr std::size_t mostBoxes = 300;

Box boxAround(double x, double y, double width, double height) {
    return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

Box inFractions(const Box& box, std::array<std::int64_t, 2> picture) {
    const auto height = static_cast<double>(picture[0]);
    const auto width = static_cast<double>(picture[1]);
    return {box.left / width, box.top / height, box.right / width, box.bottom / height};
}

double areaOf(const Box& box) {
    return std::max(box.right - box.left, 0.0) * std::max(box.bottom - box.top, 0.0);
}

double overlapOf(const Box& a, const Box& b) {
    const double shared = areaOf({std::max(a.left, b.left), std::max(a.top, b.top),
                                  std::min(a.right, b.right), std::min(a.bottom, b.bottom)});
    return shared / (areaOf(a) + areaOf(b) - shared);
}

/// Drops a box that shares more than `mostOverlap` of their union with a better one of its class.
std::vector<Finding> bestBoxes(std::vector<Finding> found, double mostOverlap = 1) {
    std::ranges::stable_sort(found, std::greater(), &Finding::score);
    std::vector<Finding> kept;
    for (const Finding& next : found) {
        const Box box = next.box.value_or(Box());
        const auto covers = [&](const Finding& better) {
            return better.number == next.number && overlapOf(better.box.value_or(Box()), box) > mostOverlap;
        };
        if (kept.size() < mostBoxes && std::isfinite(box.left + box.top + box.right + box.bottom) &&
            std::ranges::none_of(kept, covers))
            kept.push_back(next);
    }
    return kept;
}

void requireThreeAxes(const Tensor& values, std::string_view layout) {
    if (values.extents().size() != 3 || values.size() == 0)
        fail("expected {}, got {}", layout, toString(values.extents()));
}

} // namespace

std::vector<Finding> detrBoxes(const Tensor& logits, const Tensor& boxes, std::int64_t namedClasses,
                               double threshold) {
    requireThreeAxes(logits, "scores of N×queries×classes");
    const std::int64_t width = logits.extents()[2];
    const bool hasNothing = width != namedClasses && width > 1;
    std::vector<Finding> found;
    for (std::int64_t query = 0; query < logits.extents()[1]; ++query) {
        const auto logitAt = [&](std::int64_t number) { return logits.at(query * width + number); };
        const std::int64_t best =
            std::ranges::max(std::views::iota(std::int64_t{0}, width - (hasNothing ? 1 : 0)), {}, logitAt);
        // Without a class for nothing, each score stands alone, as a sigmoid.
        double total = hasNothing ? 0 : 1 + std::exp(-logitAt(best));
        for (std::int64_t number = 0; hasNothing && number < width; ++number)
            total += std::exp(logitAt(number) - logitAt(best));
        if (1 / total > threshold)
            found.push_back({best,
                             {},
                             1 / total,
                             boxAround(boxes.at(4 * query), boxes.at(4 * query + 1), boxes.at(4 * query + 2),
                                       boxes.at(4 * query + 3))});
    }
    return bestBoxes(std::move(found));
}

std::vector<Finding> yoloBoxes(const Tensor& candidates, std::array<std::int64_t, 2> picture,
                               double threshold) {
    constexpr double mostOverlap = 0.45;
    constexpr auto layouts = "N×(4+classes)×candidates or N×candidates×(5+classes)";
    requireThreeAxes(candidates, layouts);
    const Extents& extents = candidates.extents();
    const bool isOlder = extents[1] > extents[2];
    const std::int64_t count = std::max(extents[1], extents[2]);
    const std::int64_t fields = std::min(extents[1], extents[2]);
    const std::int64_t firstClass = isOlder ? 5 : 4;
    if (fields <= firstClass)
        fail("expected {}, got {}", layouts, toString(extents));
    std::vector<Finding> found;
    for (std::int64_t candidate = 0; candidate < count; ++candidate) {
        const auto field = [&](std::int64_t at) {
            return candidates.at(isOlder ? candidate * fields + at : at * count + candidate);
        };
        const std::int64_t best = std::ranges::max(std::views::iota(firstClass, fields), {}, field);
        if (const double score = field(best) * (isOlder ? field(4) : 1); score > threshold)
            found.push_back({best - firstClass,
                             {},
                             score,
                             inFractions(boxAround(field(0), field(1), field(2), field(3)), picture)});
    }
    return bestBoxes(std::move(found), mostOverlap);
}

std::vector<Finding> listedBoxes(const Tensor& boxes, std::array<std::int64_t, 2> picture, double threshold) {
    if (boxes.extents().size() != 3 || boxes.extents()[2] != 6)
        fail("expected N×boxes×6, got {}", toString(boxes.extents()));
    std::vector<Finding> found;
    for (std::int64_t box = 0; boxes.size() > 0 && box < boxes.extents()[1]; ++box) {
        const auto field = [&](std::int64_t at) { return boxes.at(6 * box + at); };
        if (field(4) > threshold && field(5) >= 0 && field(5) < INT32_MAX)
            found.push_back({std::llround(field(5)),
                             {},
                             field(4),
                             inFractions({field(0), field(1), field(2), field(3)}, picture)});
    }
    return bestBoxes(std::move(found));
}

} // namespace ty
