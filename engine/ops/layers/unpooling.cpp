// MaxUnpool and Col2Im, which scatter the results of a sliding window back to their input positions.

#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/common/window.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

Types inferUnpool(const NodeContext& context) {
    requireFloat(context);
    requireIndices(context, 1);
    requireShape(context, 1, context.shape(0));
    TensorType result{context.element(), {}};
    for (const WindowAxis& axis : transposedWindowOf(context))
        result.shape.push_back(axis.input);
    result.shape.insert(result.shape.begin(), context.shape(0).begin(), context.shape(0).begin() + 2);
    if (const Shape stated = context.has(2) ? checkedShape(integersAt(context, 2)) : result.shape;
        !std::ranges::equal(stated, result.shape, std::not_fn(&Dim::conflictsWith)))
        failAt(2,
               "runtimes disagree on where the indices point when the shape is {}, and not the {} that the "
               "window gives",
               toString(stated), toString(result.shape));
    return {result};
}

Kernel unpoolKernel(const NodeContext& context) {
    return onFloats(context.element(), [count = elementCount(context.extents(0)),
                                        size = elementCount(context.outputExtents()),
                                        indexType = context.element(1)](const FloatBuffers& buffers) {
        std::fill_n(buffers.raw.outputs[0], size * bytesOf(buffers.element), std::byte{0});
        for (std::int64_t at = 0; at < count; ++at)
            buffers.out().set(resolveIndex(loadIndex(indexType, buffers.raw.inputs[1], at), size),
                              buffers.in(0)[at]);
    });
}

Window columnWindow(const NodeContext& context) {
    return slidingWindow(context, checkedShape(integersAt(context, 1)), integersAt(context, 2));
}

Types inferColumns(const NodeContext& context) {
    requireFloat(context);
    const Window window = columnWindow(context);
    const WindowWalk walk(window);
    Shape places;
    std::ranges::transform(window, std::back_inserter(places), &WindowAxis::output);
    requireShape(context, 0, {{}, {}, product(places)});
    const Dim& rows = context.shape(0)[1];
    if (rows.isKnown() && rows.size() % walk.kernelSize() != 0)
        failAt(0, "{} rows do not divide into blocks of {}", rows.size(), walk.kernelSize());
    TensorType result{context.element(),
                      {context.shape(0)[0], rows.isKnown() ? Dim(rows.size() / walk.kernelSize()) : Dim()}};
    std::ranges::transform(window, std::back_inserter(result.shape), &WindowAxis::input);
    return {result};
}

Kernel columnsKernel(const NodeContext& context) {
    const Extents extents = context.outputExtents();
    return onFloats(context.element(), [walk = WindowWalk(columnWindow(context)),
                                        planes = extents[0] * extents[1]](const FloatBuffers& buffers) {
        std::fill_n(buffers.raw.outputs[0], planes * walk.inputSize() * bytesOf(buffers.element),
                    std::byte{0});
        for (std::int64_t cell = 0; cell < planes * walk.outputSize(); ++cell) {
            const std::int64_t plane = cell / walk.outputSize();
            const std::int64_t position = cell % walk.outputSize();
            walk.forEachTap(position, [&](std::int64_t at, std::int64_t tap) {
                buffers.out().add(
                    plane * walk.inputSize() + at,
                    buffers.in(0)[(plane * walk.kernelSize() + tap) * walk.outputSize() + position]);
            });
        }
    });
}

std::vector<AttributeSpec> windowAttributesAmong(const Texts& names, const Integers& initialStrides) {
    std::vector<AttributeSpec> specs = windowAttributes({2, 2}, initialStrides);
    std::erase_if(specs,
                  [&](const AttributeSpec& spec) { return std::ranges::count(names, spec.name) == 0; });
    return specs;
}

} // namespace

void addUnpooling(Registry& registry) {
    registry.add({
        .type = "MaxUnpool",
        .title = "Max unpool",
        .namePrefix = "unpool",
        .category = Category::Pool,
        .help = "Puts each value where a max pool's index says, with zeros between.",
        .inputs = {{"X"}, {"indices"}, optionalPort(settingPort("shape"))},
        .attributes = windowAttributesAmong({"kernel_shape", "strides", "pads"}, {2, 2}),
        .infer = inferUnpool,
        .kernel = unpoolKernel,
        .lacksGradient = true,
    });
    registry.add({
        .type = "Col2Im",
        .title = "Columns to picture",
        .namePrefix = "fold",
        .category = Category::Vision,
        .aliases = {"Fold"},
        .help = "Adds up blocks, one a column, at the places of a sliding window.",
        .inputs = {{"X"}, settingPort("picture"), settingPort("block")},
        .attributes = windowAttributesAmong({"strides", "pads", "dilations"}, {1, 1}),
        .infer = inferColumns,
        .kernel = columnsKernel,
        .lacksGradient = true,
    });
}

} // namespace ty::ops
