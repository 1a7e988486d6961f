#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

/// Boxes use f32, as in other runtimes, so that an overlap right at the threshold is decided the same way.
struct Box {
    std::array<float, 2> low{};
    std::array<float, 2> high{};

    Box(const float* numbers, bool hasCentre) {
        for (const int axis : {0, 1}) {
            const float first = numbers[axis];
            const float second = numbers[axis + 2];
            low[axis] = hasCentre ? first - second / 2 : std::min(first, second);
            high[axis] = hasCentre ? first + second / 2 : std::max(first, second);
        }
    }

    float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

    /// Intersection over union.
    float overlap(const Box& other) const {
        float shared = 1;
        for (const int axis : {0, 1})
            shared *=
                std::max(std::min(high[axis], other.high[axis]) - std::max(low[axis], other.low[axis]), 0.0F);
        return shared > 0 ? shared / (area() + other.area() - shared) : 0;
    }
};

Types inferSuppression(const NodeContext& context) {
    if (context.element() != ElementType::F32)
        failAt(0, "the boxes must be f32, not {}", nameOf(context.element()));
    requireShape(context, 0, {{}, {}, 4});
    requireShape(context, 1, {context.shape(0)[0], {}, context.shape(0)[1]});
    for (const int port : {1, 3, 4})
        requireTypeOf(context, port, 0);
    for (const int port : {2, 3, 4})
        requireSingle(context, port);
    if (context.has(2) && context.element(2) != ElementType::I64)
        failAt(2, "the limit must be an i64, not {}", nameOf(context.element(2)));
    return {{ElementType::I64, {{}, 3}}};
}

/// The indices of the boxes that are kept, highest score first.
Integers survivors(const float* boxes, std::span<const float> scores, bool hasCentres,
                   const KernelBuffers& settings) {
    const std::int64_t limit = settings.in<std::int64_t>(2) ? *settings.in<std::int64_t>(2) : 0;
    const float mostOverlap = settings.in<float>(3) ? *settings.in<float>(3) : 0;
    const float* leastScore = settings.in<float>(4);
    Integers candidates;
    std::ranges::copy_if(
        std::views::iota(std::int64_t{0}, std::ssize(scores)), std::back_inserter(candidates),
        [&](std::int64_t at) { return leastScore ? scores[at] > *leastScore : !std::isnan(scores[at]); });
    std::ranges::stable_sort(candidates, std::greater(), [&](std::int64_t at) { return scores[at]; });
    Integers kept;
    std::vector<Box> keptBoxes;
    for (const std::int64_t candidate : candidates) {
        if (std::ssize(kept) >= limit)
            break;
        const Box box(boxes + 4 * candidate, hasCentres);
        if (std::ranges::none_of(keptBoxes,
                                 [&](const Box& better) { return box.overlap(better) > mostOverlap; })) {
            kept.push_back(candidate);
            keptBoxes.push_back(box);
        }
    }
    return kept;
}

DynamicShapeKernel suppressionKernel(const NodeContext& context) {
    return [extents = context.extents(1),
            hasCentres = context.flag("center_point_box")](const KernelBuffers& buffers) {
        const std::int64_t classes = extents[1];
        const std::int64_t count = extents[2];
        Integers rows;
        for (std::int64_t line = 0; line < extents[0] * classes; ++line) {
            const std::span scores(buffers.in<float>(1) + line * count, count);
            for (const std::int64_t box :
                 survivors(buffers.in<float>(0) + line / classes * count * 4, scores, hasCentres, buffers))
                rows.insert(rows.end(), {line / classes, line % classes, box});
        }
        return std::vector{
            Tensor::fromBytes(ElementType::I64, {std::ssize(rows) / 3, 3}, std::as_bytes(std::span(rows)))};
    };
}

} // namespace

void addSuppression(Registry& registry) {
    registry.add({
        .type = "NonMaxSuppression",
        .title = "Non-maximum suppression",
        .namePrefix = "nms",
        .category = Category::Vision,
        .aliases = {"nms"},
        .help = "Drops each box that overlaps a better one of its class. Boxes are batch × count × 4 and "
                "scores batch × classes × count. "
                "Each row of the result is a sample, a class and a box.",
        .inputs = {{"boxes"},
                   {"scores"},
                   optionalPort(indexPort("limit", 100)),
                   optionalPort({.name = "overlap",
                                 .kind = PortKind::Operand,
                                 .initial = Tensor::fromValues(ElementType::F32, {}, {0.5})}),
                   optionalPort({"least score", PortKind::Operand})},
        .attributes = {flagAttribute("center_point_box", "Centres", false,
                                     "A box is its centre and size, and not two corners.")},
        .infer = inferSuppression,
        .dynamicShapeKernel = suppressionKernel,
    });
}

} // namespace ty::ops
