// Operators that write updates into a copy of their input.

#include "engine/ops/common/floats.h"
#include "engine/ops/common/picking.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

/// Applies `count` updates to as many elements.
using Update = std::function<void(std::byte* target, const std::byte* updates, std::int64_t count)>;

template <class T, class Combine>
Update updateWith(Combine combine) {
    return [combine](std::byte* target, const std::byte* updates, std::int64_t count) {
        auto* values = reinterpret_cast<T*>(target);
        std::transform(values, values + count, reinterpret_cast<const T*>(updates), values, combine);
    };
}

template <class T>
Update updateNamed(const std::string& reduction) {
    if (reduction == "add" || reduction == "mul")
        return updateWith<T>([adds = reduction == "add"](T a, T b) {
            return static_cast<T>(adds ? wrapping(a) + wrapping(b) : wrapping(a) * wrapping(b));
        });
    return updateWith<T>(
        [isMax = reduction == "max"](T a, T b) { return (isMax ? b > a : b < a) || std::isnan(b) ? b : a; });
}

const std::string& reductionOf(const NodeContext& context) { return context.get<std::string>("reduction"); }

template <class RunWalker>
Kernel scatterKernel(const NodeContext& context) {
    const Update update =
        reductionOf(context) == "none" ? Update() : withNativeType(context.element(), [&]<class T>(T) {
            return updateNamed<T>(reductionOf(context));
        });
    return [walk = RunWalker(context), update, bytes = bytesOf(context.type(0)),
            size = bytesOf(context.element())](const KernelBuffers& buffers) {
        std::copy_n(buffers.inputs[0], bytes, buffers.outputs[0]);
        const auto write = [&](std::int64_t to, std::int64_t from, std::int64_t count) {
            if (update)
                update(buffers.outputs[0] + to * size, buffers.inputs[2] + from * size, count);
            else
                std::copy_n(buffers.inputs[2] + from * size, count * size, buffers.outputs[0] + to * size);
        };
        walk.run(buffers.inputs[1], std::cref(write));
    };
}

/// When several updates overwrite the same element, only the last one receives the gradient.
template <class RunWalker>
BackwardKernel scatterBackward(const NodeContext& context) {
    return backwardOnFloats(
        context.element(),
        [walk = RunWalker(context), adds = reductionOf(context) == "add",
         writers = Integers(elementCount(context.extents(0)))](const FloatBackwardBuffers& buffers) mutable {
            std::ranges::fill(writers, -1);
            const auto note = [&](std::int64_t to, std::int64_t from, std::int64_t count) {
                for (std::int64_t at = 0; at < count; ++at) {
                    if (!adds)
                        writers[to + at] = from + at;
                    else if (buffers.gradient(2))
                        buffers.gradient(2).set(from + at, buffers.gradOutput()[to + at]);
                }
            };
            walk.run(buffers.raw.inputs[1], std::cref(note));
            for (std::int64_t at = 0; at < std::ssize(writers); ++at) {
                if (const FloatWriter gradient = buffers.gradient(writers[at] < 0 ? 0 : 2))
                    gradient.set(writers[at] < 0 ? at : writers[at], buffers.gradOutput()[at]);
            }
        });
}

template <class RunWalker>
Operator scattering(Operator definition, Shape (*updatesShape)(const NodeContext&)) {
    definition.namePrefix = "scatter";
    definition.category = Category::Select;
    definition.inputs = {{"X", PortKind::Operand}, indicesPort(), {"updates", PortKind::Operand}};
    definition.attributes.push_back(
        inOpsets({.first = 16}, choiceAttribute("reduction", definition.opsets.contains(16) ? "Combine" : "",
                                                {"none", "add", "mul", "max", "min"},
                                                "With none, an update replaces the element.")));
    definition.takes = {.strings = true};
    definition.infer = [updatesShape](const NodeContext& context) {
        requireShape(context, 2, updatesShape(context));
        requireTypeOf(context, 2, 0);
        if (reductionOf(context) != "none")
            requireNumeric(context);
        return Types{context.type(0)};
    };
    definition.kernel = scatterKernel<RunWalker>;
    definition.gradient = [](GradientBuilder& builder) {
        if (const std::string& reduction = reductionOf(builder.context());
            reduction != "none" && reduction != "add")
            fail("the gradient of a scatter that combines by {} cannot be computed", reduction);
        builder.giveByKernel({0, 2}, {.inputs = {1}});
    };
    definition.backward = scatterBackward<RunWalker>;
    return definition;
}

Operator scatteringElements(Operator definition) {
    definition.attributes = {axisAttribute(0)};
    return scattering<ElementIndexWalk>(std::move(definition), [](const NodeContext& context) {
        ElementIndexWalk::check(context);
        return context.shape(1);
    });
}

Types inferCacheUpdate(const NodeContext& context) {
    Shape updates = context.shape(0);
    if (axisOf(context) == 0)
        fail("the first axis is the batch, so it cannot be the sequence's");
    updates[axisOf(context)] = Dim();
    requireShape(context, 1, updates);
    requireTypeOf(context, 1, 0);
    requireShape(context, 2, {updates[0]});
    if (context.has(2))
        requireIndices(context, 2);
    return {context.type(0)};
}

Kernel cacheUpdateKernel(const NodeContext& context) {
    return [cache = splitAtAxis(context.extents(0), axisOf(context)),
            steps = context.extents(1)[axisOf(context)], batch = context.extents(0)[0],
            wraps = context.get<std::string>("mode") == "circular", size = bytesOf(context.element()),
            indexType =
                context.has(2) ? context.element(2) : ElementType::I64](const KernelBuffers& buffers) {
        const std::size_t row = cache.inner * size;
        std::copy_n(buffers.inputs[0], cache.outer * cache.length * row, buffers.outputs[0]);
        for (std::int64_t line = 0; line < cache.outer; ++line) {
            const auto* starts = buffers.in<std::byte>(2);
            const std::int64_t start =
                starts ? loadIndex(indexType, starts, line / (cache.outer / batch)) : 0;
            if (start < 0 || steps > cache.length || (!wraps && start > cache.length - steps))
                fail("{} steps from position {} do not fit a cache of {}", steps, start, cache.length);
            for (std::int64_t step = 0; step < steps; ++step)
                std::copy_n(buffers.inputs[1] + (line * steps + step) * row, row,
                            buffers.outputs[0] +
                                (line * cache.length + (start % cache.length + step) % cache.length) * row);
        }
    };
}

} // namespace

void addScatter(Registry& registry) {
    registry.add(
        scatteringElements({.type = "ScatterElements",
                            .title = "Scatter elements",
                            .aliases = {"scatter_add"},
                            .help = "Writes each update where Gather elements would read for its index."}));
    registry.add(scatteringElements({.type = "Scatter",
                                     .opsets = {.last = 10},
                                     .title = "Scatter",
                                     .help = "The older name of Scatter elements."}));
    registry.add(scattering<SliceIndexWalk>(
        {.type = "ScatterND",
         .title = "Scatter slices",
         .aliases = {"index_put"},
         .help = "Writes each update where Gather slices would read for its index.",
         .dependsOnRun = hasOpenIndexDepth},
        SliceIndexWalk::slicesShape));
    registry.add({
        .type = "TensorScatter",
        .opsets = {.first = 24},
        .title = "Update cache",
        .namePrefix = "cache",
        .category = Category::Select,
        .aliases = {"kv cache"},
        .help = "Writes new steps into a cache along an axis, from each sample's own position on.",
        .inputs = {{"cache"},
                   {"update"},
                   optionalPort(
                       {.name = "positions", .kind = PortKind::Operand, .literalType = ElementType::I64})},
        .attributes = {axisAttribute(-2), choiceAttribute("mode", "Mode", {"linear", "circular"},
                                                          "Circular wraps around at the end.")},
        .takes = anyTensor,
        .infer = inferCacheUpdate,
        .kernel = cacheUpdateKernel,
        .lacksGradient = true,
    });
}

} // namespace ty::ops
