// In inference, batch norm reads stored statistics. In training it becomes BatchStatisticsNorm, which takes
// them from the batch, and an UpdateStatistic for each stored one.

#include "engine/analysis/body_analysis.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"
#include "engine/ops/training/pooled_norm.h"

#include <cmath>

namespace ty::ops {
namespace {

constexpr int scalePort = 1;
constexpr int shiftPort = 2;
constexpr int meanPort = 3;
constexpr int variancePort = 4;

Types inferBatchNorm(const NodeContext& context) {
    if (!context.flag("spatial"))
        fail("statistics for each position (spatial = 0) are not supported");
    requireFloat(context);
    requireChannels(context, 0);
    for (int port = scalePort; port < context.node().inputCount(); ++port) {
        if (!context.has(port))
            continue;
        // Half-float data usually comes with f32 parameters.
        if (!isFloat(context.element(port)) ||
            (context.element(port) == ElementType::F64) != (context.element() == ElementType::F64))
            requireOneElementType(context);
        requireVector(context, port, context.shape(0)[1], "channels");
    }
    const TensorType statistic{context.element(context.has(meanPort) ? meanPort : 0), {context.shape(0)[1]}};
    return {context.type(0), statistic, statistic};
}

std::vector<ParameterSpec> batchNormParameters(const NodeContext& context) {
    requireChannels(context, 0);
    const Extents channels{fixedSize(context, 1, "channels")};
    const auto learned = context.flag("affine") ? std::optional(channels) : std::nullopt;
    return {{scalePort, learned, 1},
            {shiftPort, learned, 0},
            {meanPort, channels, 0},
            {variancePort, channels, 1}};
}

/// Iterates over the values of one channel, across the batch.
struct ChannelWalk {
    AxisSplit split;

    template <class Visit>
    void run(std::int64_t channel, const Visit& visit) const {
        for (std::int64_t plane = channel; plane < split.outer * split.length; plane += split.length) {
            for (std::int64_t at = plane * split.inner; at < (plane + 1) * split.inner; ++at)
                visit(at);
        }
    }

    template <class Term>
    double mean(std::int64_t channel, const Term& term) const {
        double total = 0;
        run(channel, [&](std::int64_t at) { total += term(at); });
        return total / count();
    }

    double count() const { return static_cast<double>(split.outer * split.inner); }
};

/// A channel's mean and biased variance: the stored ones if the node has any, and else the batch's.
template <class T, class Buffers>
std::pair<double, double> statisticsOfChannel(const Buffers& buffers, bool areStored, const ChannelWalk& walk,
                                              std::int64_t channel) {
    if (areStored)
        return {buffers.template in<T>(meanPort)[channel], buffers.template in<T>(variancePort)[channel]};
    const T* input = buffers.template in<T>(0);
    const double mean = walk.mean(channel, [&](std::int64_t at) { return input[at]; });
    return {mean,
            walk.mean(channel, [&](std::int64_t at) { return (input[at] - mean) * (input[at] - mean); })};
}

template <class T>
Kernel batchNormKernel(const NodeContext& context) {
    return [walk = ChannelWalk{splitAtAxis(context.extents(0), 1)}, epsilon = context.real("epsilon"),
            areStored = context.has(meanPort)](const KernelBuffers& buffers) {
        for (std::int64_t channel = 0; channel < walk.split.length; ++channel) {
            const auto [mean, variance] = statisticsOfChannel<T>(buffers, areStored, walk, channel);
            const double scale = (buffers.in<T>(scalePort) ? buffers.in<T>(scalePort)[channel] : 1) /
                                 std::sqrt(variance + epsilon);
            const double shift = buffers.in<T>(shiftPort) ? buffers.in<T>(shiftPort)[channel] : 0;
            walk.run(channel, [&](std::int64_t at) {
                buffers.out<T>()[at] = static_cast<T>((buffers.in<T>(0)[at] - mean) * scale + shift);
            });
            if (!areStored) {
                buffers.out<T>(1)[channel] = static_cast<T>(mean);
                buffers.out<T>(2)[channel] = static_cast<T>(variance);
            }
        }
    };
}

template <class T>
BackwardKernel batchNormBackward(const NodeContext& context) {
    return [walk = ChannelWalk{splitAtAxis(context.extents(0), 1)}, epsilon = context.real("epsilon"),
            areStored = context.has(meanPort)](const BackwardBuffers& buffers) {
        const T* gradOutput = buffers.gradOutput<T>();
        for (std::int64_t channel = 0; channel < walk.split.length && walk.count() > 0; ++channel) {
            const auto [mean, variance] = statisticsOfChannel<T>(buffers, areStored, walk, channel);
            const double inverse = 1 / std::sqrt(variance + epsilon);
            const double scale = (buffers.in<T>(scalePort) ? buffers.in<T>(scalePort)[channel] : 1) * inverse;
            const auto normalised = [&](std::int64_t at) { return (buffers.in<T>(0)[at] - mean) * inverse; };
            const double meanGradOutput = walk.mean(channel, [&](std::int64_t at) { return gradOutput[at]; });
            const double meanProduct =
                walk.mean(channel, [&](std::int64_t at) { return gradOutput[at] * normalised(at); });
            const auto giveSum = [&](int port, double meanTerm) {
                if (T* gradient = buffers.gradient<T>(port))
                    gradient[channel] = static_cast<T>(meanTerm * walk.count());
            };
            giveSum(scalePort, meanProduct);
            giveSum(shiftPort, meanGradOutput);
            giveSum(meanPort, -scale * meanGradOutput);
            giveSum(variancePort, -scale * inverse * meanProduct / 2);
            if (T* toInput = buffers.gradient<T>(0)) {
                walk.run(channel, [&](std::int64_t at) {
                    const double viaStatistics =
                        areStored ? 0 : meanGradOutput + normalised(at) * meanProduct;
                    toInput[at] = static_cast<T>(scale * (gradOutput[at] - viaStatistics));
                });
            }
        }
    };
}

/// Follows a port back to the weight that feeds it, through Identity nodes and a Loop's fixed inputs, since
/// module ports and Input defaults pass weights on that way. Returns an empty Source if another node computes
/// the value.
Source sourceWeight(const Graph& graph, Source source) {
    while (const auto* value = std::get_if<Value>(&source)) {
        const Node& node = graph.node(value->node);
        if (node.is("Identity")) {
            source = node.source(0);
            continue;
        }
        if (!node.is(own::bodyInput))
            return {};
        const auto [loop, port] = inputRefOf(graph, node);
        if (port < firstCarriedPort + carriedCount(graph.node(loop)))
            return {};
        source = graph.node(loop).source(port);
    }
    return source;
}

void useBatchStatistics(Graph& graph, const Registry& registry, NodeId id, Phase phase) {
    const Node norm = graph.node(id);
    const auto* mode = attributeOf<std::int64_t>(norm, "training_mode");
    // A frozen layer uses its stored statistics in training too, and does not update them.
    const Source scale = sourceWeight(graph, norm.source(scalePort));
    if (const auto* bound = std::get_if<Binding>(&scale);
        bound && graph.weights().at(bound->weight).role == WeightRole::Frozen)
        phase = Phase::Inference;
    if (phase == Phase::Inference && norm.outputCount() == 1 && !(mode && *mode != 0))
        return;
    const Readers readers = norm.outputCount() > 1 ? Readers(graph) : Readers(Graph());
    const Attributes momentum{{"momentum", NodeContext(norm, *registry.find(norm), {}).real("momentum")}};
    for (const int output : {1, 2}) {
        const Source old = norm.source(meanPort + output - 1);
        const Value batch{id, output};
        if (const Source stored = sourceWeight(graph, old); phase == Phase::Training && stored != Source()) {
            const Source counted = output == 2 ? norm.source(0) : Source();
            const NodeId update =
                addHelper(graph, norm, registry.get("UpdateStatistic"), {stored, batch, counted}, momentum)
                    .node;
            graph.update(update, [](Node& node) { node.outputs.clear(); });
        }
        if (readers.of(batch).empty())
            continue;
        const Value average = addHelper(graph, norm, registry.get("MovingAverage"), {old, batch}, momentum);
        for (const InputRef& reader : readers.of(batch))
            graph.connect(reader, average);
    }
    graph.update(id, [](Node& node) {
        node.op = "BatchStatisticsNorm";
        node.domain = ownDomain;
        node.standsFor = node.origins();
        node.sizesParameters = false;
        node.setInput(meanPort, {});
        node.setInput(variancePort, {});
        node.outputs.resize(3);
    });
}

void refuseGradientOfStatistics(GradientBuilder& /*builder*/) {
    fail("its running statistics have no gradient");
}

AttributeSpec affineAttribute() {
    AttributeSpec spec = flagAttribute("affine", "Scale and shift", true,
                                       "Whether it learns a scale and a shift for each channel.");
    spec.measure = [](const NodeContext& context) {
        return std::int64_t{context.node().hasInput(scalePort) ? 1 : 0};
    };
    return spec;
}

void linkBatchNorm(ChannelLinks& links) {
    const ChannelRange channels = links.input(0, links.context().type(0).rank() > 1 ? 1 : 0);
    links.tieAxes(0);
    for (int port = 1; port < links.context().node().inputCount(); ++port) {
        if (links.context().has(port))
            links.tie(channels, links.input(port, 0));
    }
    for (int port = 1; port < links.context().node().outputCount(); ++port)
        links.tie(channels, links.output(port, 0));
}

Operator batchNorm() {
    return {
        .type = "BatchNormalization",
        .traits = {.layer = LayerKind::Normalisation, .usesBatchStatistics = true},
        .title = "Batch norm",
        .namePrefix = "norm",
        .category = Category::Normalise,
        .aliases = {"BatchNorm1d", "BatchNorm2d", "BatchNorm3d", "SpatialBatchNormalization"},
        .help =
            "Normalises each channel, then scales and shifts it. Inference uses stored statistics, and after "
            "a "
            "convolution costs nothing. Training uses the batch's, and moves the stored ones towards them.",
        .inputs = {{"X"},
                   optionalPort(parameterPort("weight")),
                   optionalPort(parameterPort("bias")),
                   parameterPort("running_mean", WeightRole::State),
                   parameterPort("running_var", WeightRole::State)},
        .outputs = {{"Y"}, {"running_mean", true}, {"running_var", true}},
        .attributes = {realAttribute("epsilon", "Epsilon", 1e-5F,
                                     "Added to the variance before its root is taken."),
                       realAttribute("momentum", "Momentum", 0.9F,
                                     "The share of the old statistics that a training run keeps."),
                       affineAttribute(),
                       inOpsets({.first = 14},
                                flagAttribute("training_mode", "", false,
                                              "Uses the batch's statistics in inference too.")),
                       inOpsets({.last = 8}, flagAttribute("spatial", "", true, "Must be on."))},
        .infer = inferBatchNorm,
        .kernel =
            forFloats([]<class T>(T, const NodeContext& context) { return batchNormKernel<T>(context); }),
        .flops = flopsPerInputElement(2),
        .parameters = batchNormParameters,
        .channels = linkBatchNorm,
        .gradient =
            [](GradientBuilder& builder) {
                if (builder.output().port != 0)
                    refuseGradientOfStatistics(builder);
                builder.giveByKernel(builder.wantedPorts(),
                                     {.inputs = {0, scalePort, meanPort, variancePort}});
            },
        .backward =
            forFloats([]<class T>(T, const NodeContext& context) { return batchNormBackward<T>(context); }),
        .enterPhase = useBatchStatistics,
        .stepKind = "batch_normalization",
    };
}

Operator batchStatisticsNorm() {
    Operator definition = batchNorm();
    definition.type = "BatchStatisticsNorm";
    definition.traits = {}; // Its backward step reads its result, so nothing is fused into it.
    definition.domain = ownDomain;
    definition.inputs.resize(meanPort);
    definition.flops = flopsPerInputElement(5);
    definition.parameters = nullptr;
    definition.enterPhase = nullptr;
    definition.isInternal = true;
    return definition;
}

Kernel movingAverageKernel(const NodeContext& context) {
    constexpr int dataPort = 2;
    const double kept = context.real("momentum");
    double share = 1 - kept;
    if (context.has(dataPort)) {
        const double count = ChannelWalk{splitAtAxis(context.extents(dataPort), 1)}.count();
        if (count < 2) // A single value has no unbiased variance, so the update is skipped.
            return [](const KernelBuffers&) {};
        share *= count / (count - 1);
    }
    return [=, old = context.element(0), batch = context.element(1),
            count = context.extents(0)[0]](const KernelBuffers& buffers) {
        for (std::int64_t at = 0; at < count; ++at)
            storeElement(old, buffers.outputs[0], at,
                         kept * loadElement(old, buffers.inputs[0], at) +
                             share * loadElement(batch, buffers.inputs[1], at));
    };
}

/// Computes momentum × input 0 + (1 − momentum) × input 1. If the batch norm's data is on port 2, input 1 is
/// a variance and is first made unbiased, as PyTorch does for its running variance.
Operator movingAverage() {
    return {
        .type = "MovingAverage",
        .domain = std::string(ownDomain),
        .inputs = {{"old"}, {"batch"}, optionalPort({"data"})},
        .attributes = {realAttribute("momentum", "", 0, {})},
        .takes = {.halves = true},
        .infer = [](const NodeContext& context) { return Types{context.type(0)}; },
        .kernel = movingAverageKernel,
        .gradient = refuseGradientOfStatistics,
        .stepKind = "statistics",
        .isInternal = true,
    };
}

} // namespace

void addBatchNorm(Registry& registry) {
    registry.add(batchNorm());
    registry.add(batchStatisticsNorm());
    registry.add(pooledNormOf(batchStatisticsNorm()));
    registry.add(movingAverage());
    // UpdateStatistic is a MovingAverage that writes in place, into the session's own copy of the weight. The
    // executor supplies that buffer.
    Operator update = movingAverage();
    update.type = "UpdateStatistic";
    update.outputs.clear();
    update.unreadPorts = {2};
    registry.add(std::move(update));
}

} // namespace ty::ops
