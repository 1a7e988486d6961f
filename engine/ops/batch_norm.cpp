#include "engine/ops/families.h"
#include "engine/ops/rules.h"

#include <cmath>

namespace ty::ops {
namespace {

Types inferBatchNorm(const NodeContext& context) {
    if (context.flag("training_mode") || context.node().outputCount() > 1)
        fail("it was exported in training mode, and only inference is supported; export the model after "
             "eval()");
    if (!context.flag("spatial"))
        fail("statistics for each position (spatial = 0) are not supported");
    requireFloat(context);
    requireOneElementType(context);
    requireChannels(context, 0);
    for (int port = 1; port <= 4; ++port)
        requireVector(context, port, context.shape(0)[1], "channels");
    return {context.type(0)};
}

std::vector<ParameterSpec> batchNormParameters(const NodeContext& context) {
    requireChannels(context, 0);
    const Extents channels{fixedSize(context, 1, "channels")};
    return {{1, channels, 1}, {2, channels, 0}, {3, channels, 0}, {4, channels, 1}};
}

template <class T>
Kernel batchNormKernel(const NodeContext& context) {
    return [split = splitAtAxis(context.extents(0), 1),
            epsilon = double{context.real("epsilon")}](const KernelBuffers& buffers) {
        for (std::int64_t plane = 0; plane < split.outer * split.length; ++plane) {
            const std::int64_t channel = plane % split.length;
            const double scale = buffers.in<T>(1)[channel] / std::sqrt(buffers.in<T>(4)[channel] + epsilon);
            const double shift = buffers.in<T>(2)[channel];
            const double mean = buffers.in<T>(3)[channel];
            for (std::int64_t at = plane * split.inner; at < (plane + 1) * split.inner; ++at)
                buffers.out<T>()[at] = static_cast<T>((buffers.in<T>(0)[at] - mean) * scale + shift);
        }
    };
}

} // namespace

void addBatchNorm(Registry& registry) {
    registry.add({
        .type = "BatchNormalization",
        .title = "Batch norm",
        .namePrefix = "norm",
        .category = Category::Normalise,
        .aliases = {"BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "SpatialBatchNormalization"},
        .help = "Normalises each channel by stored statistics, then scales and shifts it. After a "
                "convolution it costs nothing.",
        .inputs = {{"X"},
                   parameterPort("weight"),
                   parameterPort("bias"),
                   parameterPort("running_mean", WeightRole::State),
                   parameterPort("running_var", WeightRole::State)},
        .outputs = {{"Y"}, {"running_mean", true}, {"running_var", true}},
        .attributes = {realAttribute("epsilon", "Epsilon", 1e-5F,
                                     "Added to the variance before its root is taken."),
                       realAttribute("momentum", "", 0.9F,
                                     "The share of the old statistics that a training step keeps."),
                       inOpsets({.first = 14}, flagAttribute("training_mode", "", false, "Must be off.")),
                       inOpsets({.last = 8}, flagAttribute("spatial", "", true, "Must be on."))},
        .infer = inferBatchNorm,
        .kernel =
            [](const NodeContext& context) {
                return withFloatType(context.element(),
                                     [&]<class T>(T) { return batchNormKernel<T>(context); });
            },
        .flops = flopsPerInputElement(2),
        .parameters = batchNormParameters,
    });
}

} // namespace ty::ops
