// Operators that pick elements by their indices.

#include "engine/ops/common/picking.h"
#include "engine/ops/families.h"

namespace ty::ops {
namespace {

Types inferGather(const NodeContext& context) {
    requireIndices(context, 1);
    const Dim& length = context.shape(0)[axisOf(context)];
    const Tensor* indices = length.isKnown() ? context.constant(1) : nullptr;
    for (std::int64_t at = 0; indices && at < indices->size(); ++at)
        resolveIndex(loadIndex(indices->element(), indices->bytes().data(), at), length.size());
    TensorType result = context.type(0);
    const auto place = result.shape.erase(result.shape.begin() + axisOf(context));
    result.shape.insert(place, context.shape(1).begin(), context.shape(1).end());
    return {result};
}

void linkGather(ChannelLinks& links) {
    const int picked = axisOf(links.context());
    const int added = links.context().type(1).rank() - 1;
    for (int axis = 0; axis < links.context().type(0).rank(); ++axis) {
        if (axis != picked)
            links.tie(links.input(0, axis), links.output(0, axis < picked ? axis : axis + added));
    }
}

Picker gatherPicker(const NodeContext& context) {
    return
        [split = splitAtAxis(context.extents(0), axisOf(context)), count = elementCount(context.extents(1)),
         indexType = context.element(1)](auto inputs, const TakeRun& take) {
            for (std::int64_t slice = 0; slice < split.outer * count; ++slice) {
                const std::int64_t index =
                    resolveIndex(loadIndex(indexType, inputs[1], slice % count), split.length);
                take((slice / count * split.length + index) * split.inner, slice * split.inner, split.inner);
            }
        };
}

/// Adds `padding_index`, whose slice gets no gradient, like `padding_idx` of PyTorch's Embedding.
Operator withPaddingIndex(Operator gather) {
    gather.attributes.push_back({.name = "padding_index",
                                 .label = "Padding index",
                                 .help = "The slice at this index gets no gradient. Usually empty."});
    gather.backward = [whole = gather.backward](const NodeContext& context) -> BackwardKernel {
        const auto* padding = context.find<std::int64_t>("padding_index");
        if (!padding)
            return whole(context);
        const AxisSplit split = splitAtAxis(context.extents(0), axisOf(context));
        return [kernel = whole(context), split, index = resolveIndex(*padding, split.length),
                element = context.element()](const BackwardBuffers& buffers) {
            kernel(buffers);
            for (std::int64_t line = 0; buffers.gradients[0] && line < split.lineCount(); ++line)
                storeElement(element, buffers.gradients[0], split.offset(line, index), 0);
        };
    };
    return gather;
}

template <class RunWalker>
Picker walkPicker(const NodeContext& context) {
    return [walk = RunWalker(context)](auto inputs, const TakeRun& take) { walk.run(inputs[1], take); };
}

} // namespace

void addIndexing(Registry& registry) {
    registry.add(withPaddingIndex(picking(
        {
            .type = "Gather",
            .traits = {.isShapeArithmetic = true},
            .title = "Gather",
            .namePrefix = "gather",
            .category = Category::Select,
            .aliases = {"index_select", "take", "lookup"},
            .help = "Picks the slices at the given indices along an axis. Negative ones count from the end.",
            .inputs = {{"X", PortKind::Operand}, indexPort("indices", 0)},
            .attributes = {axisAttribute(0)},
            .infer = inferGather,
            .channels = linkGather,
        },
        gatherPicker)));
    registry.add(picking(
        {
            .type = "GatherElements",
            .title = "Gather elements",
            .namePrefix = "gather",
            .category = Category::Select,
            .aliases = {"take_along_dim"},
            .help =
                "For each index, the element at its place, with the index as the coordinate along an axis.",
            .inputs = {{"X", PortKind::Operand}, indicesPort()},
            .attributes = {axisAttribute(0)},
            .infer =
                [](const NodeContext& context) {
                    ElementIndexWalk::check(context);
                    return Types{{context.element(), context.shape(1)}};
                },
        },
        walkPicker<ElementIndexWalk>));
    registry.add(picking(
        {
            .type = "GatherND",
            .title = "Gather slices",
            .namePrefix = "gather",
            .category = Category::Select,
            .help = "Picks the slices whose first coordinates are listed along the indices' last axis.",
            .inputs = {{"X", PortKind::Operand}, indicesPort()},
            .attributes = {integerAttribute("batch_dims", "Batch axes", 0,
                                            "The first axes, which data and indices share.")},
            .infer =
                [](const NodeContext& context) {
                    return Types{{context.element(), SliceIndexWalk::slicesShape(context)}};
                },
            .dependsOnRun = hasOpenIndexDepth,
        },
        walkPicker<SliceIndexWalk>));
}

} // namespace ty::ops
