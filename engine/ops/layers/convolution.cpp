#include "engine/ops/common/convolution.h"
#include "engine/core/os/thread_team.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/common/weighted_layer.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

Types inferConvolution(const NodeContext& context) {
    requireFloat(context);
    requireOneElementType(context);
    const TensorType result = convolutionResult(context);
    if (context.has(2))
        requireVector(context, 2, result.shape[1], "filters");
    return {result};
}

std::vector<ParameterSpec> convolutionParameters(const NodeContext& context) {
    const Extents weights = convolutionWeights(context);
    const auto fanIn = static_cast<double>(elementCount(std::span(weights).subspan(1)));
    // He (Kaiming) uniform initialisation preserves the scale of activations through a ReLU.
    return {{1, weights, 0, std::sqrt(6 / fanIn)},
            {2, context.flag("bias") ? std::optional(Extents{weights[0]}) : std::nullopt}};
}

/// A plane is one filter's output for one sample.
struct ConvolutionSizes {
    std::int64_t groups;
    std::int64_t filters;
    std::int64_t depth; ///< The channels that each filter reads.
    std::int64_t planes;

    explicit ConvolutionSizes(const NodeContext& context)
        : groups(context.integer("group")),
          filters(context.extents(1)[0]),
          depth(context.extents(1)[1]),
          planes(context.extents(0)[0] * filters) {}

    /// The first input channel that a plane reads, counted through the whole batch.
    std::int64_t firstChannel(std::int64_t plane) const {
        return (plane / filters * groups + plane % filters / (filters / groups)) * depth;
    }
};

template <class T>
Kernel convolutionKernel(const NodeContext& context) {
    const WindowWalk walk(windowOf(context));
    const ConvolutionSizes sizes(context);
    return [=](const KernelBuffers& buffers) {
        const T* bias = buffers.in<T>(2);
        const std::int64_t inputSize = walk.inputSize();
        const std::int64_t kernelSize = walk.kernelSize();
        forEachIndex(sizes.planes, true, [&](std::int64_t plane) {
            const std::int64_t filter = plane % sizes.filters;
            const T* input = buffers.in<T>(0) + sizes.firstChannel(plane) * inputSize;
            const T* weights = buffers.in<T>(1) + filter * sizes.depth * kernelSize;
            for (std::int64_t position = 0; position < walk.outputSize(); ++position) {
                double sum = bias ? bias[filter] : 0;
                walk.forEachTap(position, [&](std::int64_t at, std::int64_t tap) {
                    for (std::int64_t channel = 0; channel < sizes.depth; ++channel)
                        sum += double{input[channel * inputSize + at]} * weights[channel * kernelSize + tap];
                });
                buffers.out<T>()[plane * walk.outputSize() + position] = static_cast<T>(sum);
            }
        });
    };
}

template <class T>
BackwardKernel convolutionBackward(const NodeContext& context) {
    const WindowWalk walk(windowOf(context));
    const ConvolutionSizes sizes(context);
    return [=](const BackwardBuffers& buffers) {
        T* toInput = buffers.gradient<T>(0);
        T* toWeights = buffers.gradient<T>(1);
        T* toBias = buffers.gradient<T>(2);
        for (std::int64_t cell = 0; cell < sizes.planes * walk.outputSize(); ++cell) {
            const std::int64_t plane = cell / walk.outputSize();
            const std::int64_t filter = plane % sizes.filters;
            const std::int64_t firstChannel = sizes.firstChannel(plane);
            const T gradOutput = buffers.gradOutput<T>()[cell];
            if (toBias)
                toBias[filter] += gradOutput;
            walk.forEachTap(cell % walk.outputSize(), [&](std::int64_t at, std::int64_t tap) {
                for (std::int64_t channel = 0; channel < sizes.depth; ++channel) {
                    const std::int64_t input = (firstChannel + channel) * walk.inputSize() + at;
                    const std::int64_t weight = (filter * sizes.depth + channel) * walk.kernelSize() + tap;
                    if (toInput)
                        toInput[input] += gradOutput * buffers.in<T>(1)[weight];
                    if (toWeights)
                        toWeights[weight] += gradOutput * buffers.in<T>(0)[input];
                }
            });
        }
    };
}

AttributeSpec groupsAttribute() {
    return integerAttribute(
        "group", "Groups", 1,
        "Splits the channels into groups that do not mix. As many as there are channels makes it depthwise.");
}

} // namespace

TensorType convolutionResult(const NodeContext& context, int weightsPort) {
    const Window window = windowOf(context, weightsPort);
    const std::int64_t groups = positive(context, "group");
    const Dim& filters = context.shape(weightsPort)[0];
    const Dim expected = product(std::array{context.shape(weightsPort)[1], Dim(groups)});
    if (expected.conflictsWith(context.shape(0)[1]))
        failAt(0, "expected {} channels, got {}", toString(expected), toString(context.shape(0)[1]));
    if (filters.isKnown() && filters.size() % groups != 0)
        fail("{} filters do not divide into {} groups", filters.size(), groups);
    return windowResult(context, window, filters);
}

Extents convolutionWeights(const NodeContext& context) {
    requireChannels(context, 1);
    const std::int64_t channels = fixedSize(context, 1, "channels");
    const std::int64_t groups = positive(context, "group");
    const std::int64_t filters = positive(context, "filters");
    if (channels % groups != 0 || filters % groups != 0)
        fail("{} channels and {} filters must both divide into {} groups", channels, filters, groups);
    const auto& kernel = context.get<Integers>("kernel_shape");
    if (std::ssize(kernel) != context.type(0).rank() - 2 || std::ranges::min(kernel) < 1)
        fail("a kernel of {} does not suit an input of {}", formatAttribute(kernel),
             toString(context.shape(0)));

    Extents weights{filters, channels / groups};
    weights.insert(weights.end(), kernel.begin(), kernel.end());
    return weights;
}

Extents filterSides(const NodeContext& context) {
    if (context.type(1).rank() < 3)
        failAt(1, "the weights need at least three axes");
    return toExtents({context.shape(1).begin() + 2, context.shape(1).end()});
}

std::vector<AttributeSpec> convolutionAttributes(const Integers& initialKernel,
                                                 const Integers& initialStrides) {
    std::vector<AttributeSpec> specs = windowAttributes(initialKernel, initialStrides);
    std::ranges::find(specs, "kernel_shape", &AttributeSpec::name)->measure = filterSides;
    std::ranges::find(specs, "auto_pad", &AttributeSpec::name)->initial = std::string("SAME_UPPER");
    specs.insert(specs.begin(), {.name = "filters",
                                 .label = "Filters",
                                 .initial = std::int64_t{16},
                                 .measure =
                                     [](const NodeContext& context) {
                                         filterSides(context);
                                         return context.shape(1)[0].size();
                                     },
                                 .replaces = {"width", "depthwise"},
                                 .help = "The number of output channels."});
    specs.insert(specs.begin() + 1, widthAttribute("filters", "channels"));
    specs.push_back(groupsAttribute());
    specs.back().measure = [](const NodeContext& context) { return context.integer("group"); };
    specs.back().replaces = {"depthwise"};
    specs.push_back(flagAttribute("depthwise", "Depthwise", false,
                                  "Keeps the filters and the groups at the input's channels."));
    specs.back().isForSizing = true;
    specs.back().replaces = {"width"};
    specs.push_back(biasAttribute(2));
    return specs;
}

std::vector<AttributeSpec> plainConvolutionAttributes() {
    std::vector<AttributeSpec> specs = windowAttributes({}, {});
    for (AttributeSpec& spec : specs)
        spec.initial.reset();
    specs.push_back(groupsAttribute());
    return specs;
}

void linkConvolution(ChannelLinks& links) {
    const bool isTransposed = links.context().traits().layer == LayerKind::TransposedConvolution;
    const std::int64_t groups = links.context().integer("group");
    const ChannelRange filters = links.output(0, 1);
    // The weights' first axis has all the channels of one side, and their second one group of the other's.
    const ChannelRange whole = isTransposed ? links.input(0, 1) : filters;
    const ChannelRange grouped = isTransposed ? filters : links.input(0, 1);
    const std::int64_t depth = links.input(1, 1).count;
    links.tie(whole, links.input(1, 0));
    if (groups > 1 && groups >= depth) {
        links.tie(whole.inBlocksOf(whole.count / groups), grouped.inBlocksOf(depth));
        links.countInAttribute(grouped.inBlocksOf(depth), "group");
    } else {
        links.tie(grouped.repeatingEvery(depth), links.input(1, 1));
        links.tie(whole.repeatingEvery(whole.count / groups), whole.repeatingEvery(whole.count / groups));
    }
    if (links.context().has(2))
        links.tie(filters, links.input(2, 0));
    links.countInAttribute(filters, "filters");
    links.project({.inputAxis = 1, .outputAxis = 1, .groups = groups, .hasInputsFirst = isTransposed});
}

double convolutionFlops(const NodeContext& context, int weightsPort) {
    const Extents weights = context.extents(weightsPort);
    const auto perOutput = static_cast<double>(elementCount(std::span(weights).subspan(1)));
    return 2 * perOutput * static_cast<double>(elementCount(context.outputExtents()));
}

void addConvolution(Registry& registry) {
    registry.add(weightedLayer({
        .type = "Conv",
        .traits = {.layer = LayerKind::Convolution},
        .title = "Convolution",
        .namePrefix = "conv",
        .category = Category::Layers,
        .aliases = {"Conv1d", "Conv2d", "Conv3d", "SpatialConvolution", "SpatialShareConvolution",
                    "depthwise"},
        .help = "Slides learned filters over one, two or three spatial axes. All convolutions share one "
                "scratchpad.",
        .attributes = convolutionAttributes({3, 3}, {1, 1}),
        .infer = inferConvolution,
        .kernel =
            forFloats([]<class T>(T, const NodeContext& context) { return convolutionKernel<T>(context); }),
        .flops = [](const NodeContext& context) { return convolutionFlops(context); },
        .parameters = convolutionParameters,
        .channels = linkConvolution,
        .summary =
            [](const NodeContext& context) {
                const Extents sides = filterSides(context);
                return std::format("{} · {}", toString(context.shape(1)[0]), toString(sides));
            },
        .backward =
            forFloats([]<class T>(T, const NodeContext& context) { return convolutionBackward<T>(context); }),
        .stepKind = "convolution",
    }));
}

} // namespace ty::ops
