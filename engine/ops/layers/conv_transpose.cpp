// A transposed convolution is a convolution run backwards: its output has the shape of that convolution's
// input.

#include "engine/ops/common/convolution.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/common/window.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

Types inferTransposed(const NodeContext& context) {
    requireFloat(context);
    requireOneElementType(context);
    const Window window = transposedWindowOf(context);
    const Dim& channels = context.shape(1)[0];
    const std::int64_t groups = positive(context, "group");
    if (channels.conflictsWith(context.shape(0)[1]))
        failAt(0, "expected {} channels, got {}", toString(channels), toString(context.shape(0)[1]));
    if (channels.isKnown() && channels.size() % groups != 0)
        fail("{} channels do not divide into {} groups", channels.size(), groups);
    TensorType result{context.element(), {context.shape(0)[0], resized(context.shape(1)[1], groups)}};
    if (context.has(2))
        requireVector(context, 2, result.shape[1], "filters");
    for (const WindowAxis& axis : window)
        result.shape.push_back(axis.input);
    return {result};
}

std::vector<ParameterSpec> transposedParameters(const NodeContext& context) {
    const Extents forward = convolutionWeights(context);
    Extents weights = forward;
    weights[0] = context.extents(0)[1];
    weights[1] = forward[0] / context.integer("group");
    const auto fanIn = static_cast<double>(elementCount(std::span(forward).subspan(1)));
    return {{1, weights, 0, std::sqrt(6 / fanIn)},
            {2, context.flag("bias") ? std::optional(Extents{forward[0]}) : std::nullopt}};
}

/// A plane is one channel of the result for one sample.
struct TransposedWalk {
    WindowWalk walk;
    std::int64_t channels;
    std::int64_t groups;
    std::int64_t perGroup; ///< The result's channels in each group.
    std::int64_t planes;

    explicit TransposedWalk(const NodeContext& context)
        : walk(transposedWindowOf(context)),
          channels(context.extents(0)[1]),
          groups(context.integer("group")),
          perGroup(context.extents(1)[1]),
          planes(context.extents(0)[0] * groups * perGroup) {}

    std::int64_t filterOf(std::int64_t plane) const { return plane % (groups * perGroup); }

    /// Calls `visit(input, weight, placeInPlane)` for each product that a plane sums.
    template <class Visit>
    void forEachProduct(std::int64_t plane, const Visit& visit) const {
        const std::int64_t depth = channels / groups;
        const std::int64_t firstChannel = filterOf(plane) / perGroup * depth;
        const std::int64_t sample = plane / (groups * perGroup);
        for (std::int64_t position = 0; position < walk.outputSize(); ++position) {
            walk.forEachTap(position, [&](std::int64_t at, std::int64_t tap) {
                for (std::int64_t channel = firstChannel; channel < firstChannel + depth; ++channel)
                    visit((sample * channels + channel) * walk.outputSize() + position,
                          (channel * perGroup + plane % perGroup) * walk.kernelSize() + tap, at);
            });
        }
    }
};

Kernel transposedKernel(const NodeContext& context) {
    return onFloats(context.element(), [sizes = TransposedWalk(context)](const FloatBuffers& buffers) {
        const FloatReader input = buffers.in(0);
        const FloatReader weights = buffers.in(1);
        const FloatWriter result = buffers.out();
        forEachIndex(sizes.planes, true, [&](std::int64_t plane) {
            const std::int64_t start = plane * sizes.walk.inputSize();
            for (std::int64_t at = 0; at < sizes.walk.inputSize(); ++at)
                result.set(start + at, buffers.in(2) ? buffers.in(2)[sizes.filterOf(plane)] : 0);
            sizes.forEachProduct(plane, [&](std::int64_t from, std::int64_t weight, std::int64_t at) {
                result.add(start + at, input[from] * weights[weight]);
            });
        });
    });
}

BackwardKernel transposedBackward(const NodeContext& context) {
    return backwardOnFloats(context.element(), [sizes = TransposedWalk(context)](
                                                   const FloatBackwardBuffers& buffers) {
        for (std::int64_t plane = 0; plane < sizes.planes; ++plane) {
            const std::int64_t start = plane * sizes.walk.inputSize();
            for (std::int64_t at = 0; buffers.gradient(2) && at < sizes.walk.inputSize(); ++at)
                buffers.gradient(2).add(sizes.filterOf(plane), buffers.gradOutput()[start + at]);
            sizes.forEachProduct(plane, [&](std::int64_t from, std::int64_t weight, std::int64_t at) {
                if (buffers.gradient(0))
                    buffers.gradient(0).add(from, buffers.gradOutput()[start + at] * buffers.in(1)[weight]);
                if (buffers.gradient(1))
                    buffers.gradient(1).add(weight, buffers.gradOutput()[start + at] * buffers.in(0)[from]);
            });
        }
    });
}

Attribute measureTransposedFilters(const NodeContext& context) {
    filterSides(context);
    return resized(context.shape(1)[1], context.integer("group")).size();
}

std::vector<AttributeSpec> transposedAttributes() {
    std::vector<AttributeSpec> specs = convolutionAttributes({2, 2}, {2, 2});
    std::ranges::find(specs, "filters", &AttributeSpec::name)->measure = measureTransposedFilters;
    std::ranges::find(specs, "auto_pad", &AttributeSpec::name)->initial.reset();
    specs.push_back(
        listAttribute("output_padding", "Extra size", "Added to the end of each axis of the result."));
    specs.back().perSpatialAxis = 1;
    specs.push_back(
        listAttribute("output_shape", "", "The result's spatial sizes, from which the padding follows."));
    return specs;
}

} // namespace

void addConvTranspose(Registry& registry) {
    registry.add({
        .type = "ConvTranspose",
        .traits = {.layer = LayerKind::TransposedConvolution},
        .title = "Transposed convolution",
        .namePrefix = "up",
        .category = Category::Layers,
        .aliases = {"ConvTranspose2d", "deconvolution", "SpatialFullConvolution"},
        .help = "Spreads each input over a window of learned weights, which enlarges it by the stride.",
        .inputs = {{"X"}, parameterPort("weight"), optionalPort(parameterPort("bias"))},
        .attributes = transposedAttributes(),
        .infer = inferTransposed,
        .kernel = transposedKernel,
        .flops =
            [](const NodeContext& context) {
                const Extents weights = context.extents(1);
                return 2 * static_cast<double>(elementCount(context.extents(0))) *
                       static_cast<double>(elementCount(std::span(weights).subspan(1)));
            },
        .parameters = transposedParameters,
        .channels = linkConvolution,
        .summary =
            [](const NodeContext& context) {
                return std::format("{} · {}", formatAttribute(measureTransposedFilters(context)),
                                   toString(filterSides(context)));
            },
        .gradient =
            [](GradientBuilder& builder) {
                builder.giveByKernel({0}, {.inputs = {1}});
                builder.giveByKernel({1, 2}, {.inputs = {0}});
            },
        .backward = transposedBackward,
        .stepKind = "deconvolution",
    });
}

} // namespace ty::ops
