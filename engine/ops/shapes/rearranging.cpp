// Operators that put all of a tensor's elements in another order, or repeat them.

#include "engine/ops/common/picking.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <numeric>

namespace ty::ops {
namespace {

StridedView permuted(const Extents& extents, const Integers& order) {
    const Extents strides = rowMajorStrides(extents);
    StridedView view;
    for (const std::int64_t axis : order) {
        view.extents.push_back(extents[axis]);
        view.strides.push_back(strides[axis]);
    }
    return view;
}

Types inferTranspose(const NodeContext& context) {
    TensorType result{context.element()};
    for (const std::int64_t axis : permutationOf(context))
        result.shape.push_back(context.shape(0)[axis]);
    return {result};
}

std::vector<StridedView> expandViews(const NodeContext& context) {
    const Extents extents = context.outputExtents();
    return {{extents, broadcastStrides(context.extents(0), extents.size())}};
}

Types inferTile(const NodeContext& context) {
    const Shape repeats = checkedShape(sizesAt(context, 1));
    TensorType result = context.type(0);
    if (repeats.size() != result.shape.size())
        failAt(1, "{} needs {} counts, but there are {}", toString(result.shape), result.rank(),
               repeats.size());
    for (std::size_t axis = 0; axis < repeats.size(); ++axis)
        result.shape[axis] = repeats[axis].isKnown() ? resized(result.shape[axis], repeats[axis].size())
                                                     : result.shape[axis] * repeats[axis];
    return {result};
}

/// Each axis becomes two: an outer axis of repeats with stride 0, and the input's own axis.
std::vector<StridedView> tileViews(const NodeContext& context) {
    const Extents extents = context.extents(0);
    const Extents strides = rowMajorStrides(extents);
    const Integers repeats = integersAt(context, 1);
    StridedView view;
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
        view.extents.insert(view.extents.end(), {repeats[axis], extents[axis]});
        view.strides.insert(view.strides.end(), {0, strides[axis]});
    }
    return {view};
}

Dim dividedDim(const Dim& dim, std::int64_t divisor, std::string_view thing) {
    if (dim.isKnown() && dim.size() % divisor != 0)
        failAt(0, "its {} of {} does not divide by {}", thing, dim.size(), divisor);
    return floorDivide(dim, divisor);
}

std::int64_t blockSide(const NodeContext& context) {
    requireShape(context, 0, Shape(4));
    const std::int64_t side = positive(context, "blocksize");
    elementCount(std::array{side, side});
    return side;
}

Types inferDepthToSpace(const NodeContext& context) {
    const std::int64_t side = blockSide(context);
    const Shape& input = context.shape(0);
    return {{context.element(),
             {input[0], dividedDim(input[1], side * side, "depth"), resized(input[2], side),
              resized(input[3], side)}}};
}

std::vector<StridedView> depthToSpaceViews(const NodeContext& context) {
    const std::int64_t side = blockSide(context);
    const Extents input = context.extents(0);
    const std::int64_t depth = input[1] / (side * side);
    if (context.get<std::string>("mode") == "CRD")
        return {permuted({input[0], depth, side, side, input[2], input[3]}, {0, 1, 4, 2, 5, 3})};
    return {permuted({input[0], side, side, depth, input[2], input[3]}, {0, 3, 4, 1, 5, 2})};
}

Types inferSpaceToDepth(const NodeContext& context) {
    const std::int64_t side = blockSide(context);
    const Shape& input = context.shape(0);
    return {{context.element(),
             {input[0], resized(input[1], side * side), dividedDim(input[2], side, "height"),
              dividedDim(input[3], side, "width")}}};
}

std::vector<StridedView> spaceToDepthViews(const NodeContext& context) {
    const std::int64_t side = blockSide(context);
    const Extents input = context.extents(0);
    return {permuted({input[0], input[1], input[2] / side, side, input[3] / side, side}, {0, 3, 5, 1, 2, 4})};
}

AttributeSpec blockAttribute() {
    return {.name = "blocksize",
            .label = "Block",
            .initial = std::int64_t{2},
            .help = "The side of a block of pixels."};
}

Types inferReversal(const NodeContext& context) {
    const std::int64_t batchAxis = context.integer("batch_axis");
    if (context.type(0).rank() < 2 || (batchAxis != 0 && batchAxis != 1) ||
        context.integer("time_axis") != 1 - batchAxis)
        fail("batch and time must be the first two axes of its input, in either order");
    requireIndices(context, 1);
    requireShape(context, 1, {context.shape(0)[batchAxis]});
    return {context.type(0)};
}

Picker reversalPicker(const NodeContext& context) {
    const Extents extents = context.extents(0);
    return [extents, strides = rowMajorStrides(extents), row = elementCount(std::span(extents).subspan(2)),
            batchAxis = context.integer("batch_axis"),
            indexType = context.element(1)](auto inputs, const TakeRun& take) {
        const std::int64_t steps = extents[1 - batchAxis];
        for (std::int64_t sample = 0; sample < extents[batchAxis] && row > 0; ++sample) {
            const std::int64_t length = loadIndex(indexType, inputs[1], sample);
            if (length < 0 || length > steps)
                fail("a sequence of {} steps cannot have the length {}", steps, length);
            const auto offsetOf = [&](std::int64_t step) {
                return sample * strides[batchAxis] + step * strides[1 - batchAxis];
            };
            for (std::int64_t step = 0; step < steps; ++step)
                take(offsetOf(step < length ? length - 1 - step : step), offsetOf(step), row);
        }
    };
}

} // namespace

void addRearranging(Registry& registry) {
    registry.add(viewing(
        {
            .type = "Transpose",
            .traits = {.onlyMovesData = true, .keepsValues = true},
            .title = "Transpose",
            .namePrefix = "transpose",
            .category = Category::Reshape,
            .aliases = {"permute"},
            .help = "Puts the axes in another order.",
            .inputs = {{"X"}},
            .attributes = {listAttribute("perm", "Order",
                                         "The input's axis for each of the result's. Reversed, if empty.")},
            .infer = inferTranspose,
            .channels =
                [](ChannelLinks& links) {
                    for (int to = 0; const std::int64_t from : permutationOf(links.context()))
                        links.tie(links.input(0, static_cast<int>(from)), links.output(0, to++));
                },
        },
        [](const NodeContext& context) {
            return std::vector{permuted(context.extents(0), permutationOf(context))};
        }));
    registry.add(viewing({
                             .type = "Expand",
                             .traits = {.onlyMovesData = true},
                             .title = "Expand",
                             .namePrefix = "expand",
                             .category = Category::Reshape,
                             .aliases = {"broadcast_to"},
                             .help = "Broadcasts its input with a shape, as NumPy does.",
                             .inputs = {{"X", PortKind::Operand},
                                        takingExpressions(settingPort("shape", Tensor::fromIntegers({1})))},
                             .infer =
                                 [](const NodeContext& context) {
                                     return Types{
                                         {context.element(),
                                          broadcast(context.shape(0), checkedShape(sizesAt(context, 1)))}};
                                 },
                             .channels =
                                 [](ChannelLinks& links) {
                                     links.tieBroadcast(0);
                                     links.countAxesInPort(1);
                                 },
                         },
                         expandViews));
    registry.add(viewing(
        {
            .type = "Tile",
            .title = "Tile",
            .namePrefix = "tile",
            .category = Category::Reshape,
            .aliases = {"repeat", "Replicate"},
            .help = "Repeats its whole input, a number of times along each axis.",
            .inputs = {{"X", PortKind::Operand}, takingExpressions(settingPort("repeats"))},
            .infer = inferTile,
        },
        tileViews));
    registry.add(viewing(
        {
            .type = "DepthToSpace",
            .title = "Depth to space",
            .namePrefix = "shuffle",
            .category = Category::Reshape,
            .aliases = {"PixelShuffle"},
            .help = "Spreads channels over blocks of pixels.",
            .inputs = {{"X"}},
            .attributes = {blockAttribute(),
                           choiceAttribute("mode", "Order", {"DCR", "CRD"},
                                           "In CRD, which PyTorch uses, a block's channels are neighbours.")},
            .infer = inferDepthToSpace,
        },
        depthToSpaceViews));
    registry.add(viewing(
        {
            .type = "SpaceToDepth",
            .title = "Space to depth",
            .namePrefix = "unshuffle",
            .category = Category::Reshape,
            .help = "Gathers blocks of pixels into channels.",
            .inputs = {{"X"}},
            .attributes = {blockAttribute()},
            .infer = inferSpaceToDepth,
        },
        spaceToDepthViews));
    registry.add(picking(
        {
            .type = "ReverseSequence",
            .title = "Reverse sequences",
            .namePrefix = "reverse",
            .category = Category::Reshape,
            .help = "Reverses the first steps of each sample, as many as its length says.",
            .inputs = {{"X"},
                       {.name = "lengths", .kind = PortKind::Operand, .literalType = ElementType::I64}},
            .attributes = {integerAttribute("batch_axis", "Batch axis", 1, "0 or 1."),
                           integerAttribute("time_axis", "Time axis", 0, "The other of the two.")},
            .infer = inferReversal,
        },
        reversalPicker));
}

} // namespace ty::ops
