#include "engine/ops/training/shard_steps.h"

#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

/// Without a shape rule, the result has the type of input 0.
void addShardStep(Registry& registry, Operator definition) {
    definition.domain = ownDomain;
    definition.title = definition.type;
    definition.isInternal = true;
    if (!definition.infer)
        definition.infer = [](const NodeContext& context) { return Types{context.type(0)}; };
    registry.add(std::move(definition));
}

/// The objective is the sum of all processes' objectives, so the gradient of a sum over them is one too.
void differentiateCombination(GradientBuilder& builder) {
    if (static_cast<Combination>(builder.context().integer("mode")) != Combination::Sum)
        fail("the gradient of an extreme of the whole batch cannot be computed by several processes; train "
             "this "
             "model without mpirun");
    builder.give(0, [&] {
        return builder.addNode(own::combineShards.type, {builder.gradOutput(), builder.output()});
    });
}

void addExchanges(Registry& registry) {
    const AttributeSpec site = integerAttribute("site", "", 0, {});
    // Combines the values of the processes that run it. In the backward pass, input 1 is the forward
    // exchange. For a batch norm, it names the running statistics that follow from the result.
    addShardStep(registry, {.type = "CombineShards",
                            .inputs = {{"X"}, optionalPort({"forward", PortKind::Predicate})},
                            .attributes = {site,
                                           integerAttribute("mode", "", 0, {}),
                                           realAttribute("momentum", "", 0, {}),
                                           {.name = "mean", .kind = AttributeKind::Text},
                                           {.name = "variance", .kind = AttributeKind::Text}},
                            .takes = {.halves = true},
                            .unreadPorts = {1},
                            .gradient = differentiateCombination});

    // Gives the place of its input among those of the processes that run it.
    std::vector<AttributeSpec> placeAttributes = ShardRuns::attributes();
    placeAttributes.push_back(site);
    addShardStep(registry, {.type = "ShardPlace",
                            .inputs = {{"X"}},
                            .attributes = placeAttributes,
                            .takes = anyTensor,
                            .infer = [](const NodeContext&) { return Types{{ElementType::I64, {3}}}; },
                            .unreadPorts = {0}});

    // Their results only order them, apart from the last one's, which is the gradients' squared norm.
    const auto number = [](const NodeContext&) { return Types{{ElementType::F64}}; };
    addShardStep(registry, {.type = "SendGradient",
                            .inputs = {{"gradient"}},
                            .attributes = {{.name = "weight", .kind = AttributeKind::Text}},
                            .takes = {.halves = true},
                            .infer = number});
    addShardStep(registry, {.type = "AwaitGradients", .inputs = {{"sent"}}});
    addShardStep(registry, {.type = "ApplyGradients", .inputs = {{"summed"}}});
}

Kernel scaleByShareKernel(const NodeContext& context) {
    return [element = context.element(),
            count = elementCount(context.extents(0))](const KernelBuffers& buffers) {
        const ShardPlace place = *buffers.in<ShardPlace>(1);
        const double share = static_cast<double>(place.count) / static_cast<double>(place.all);
        for (std::int64_t at = 0; at < count; ++at)
            storeElement(element, buffers.outputs[0], at,
                         share * loadElement(element, buffers.inputs[0], at));
    };
}

Kernel takeShardKernel(const NodeContext& context) {
    return [runs = ShardRuns(context, 1), bytes = bytesOf(context.element())](const KernelBuffers& buffers) {
        runs.forEach(buffers.in<ShardPlace>(2), [&](std::int64_t at, std::int64_t index) {
            std::copy_n(buffers.inputs[0] + index * bytes, runs.length() * bytes,
                        buffers.outputs[0] + at * bytes);
        });
    };
}

Kernel portLoadsKernel(const NodeContext& context) {
    return [element = context.element(1), choices = elementCount(context.extents(1)),
            ports = context.extents(0).back()](const KernelBuffers& buffers) {
        std::fill_n(buffers.out<double>(), ports, 0);
        for (std::int64_t at = 0; at < choices; ++at)
            ++buffers.out<double>()[resolveIndex(loadIndex(element, buffers.inputs[1], at), ports)];
    };
}

void addLocalSteps(Registry& registry) {
    const InputPort place{"place", PortKind::Predicate};
    addShardStep(registry, {.type = "ScaleByShare",
                            .inputs = {{"X"}, place},
                            .takes = {.halves = true},
                            .kernel = scaleByShareKernel,
                            .gradient =
                                [](GradientBuilder& builder) {
                                    builder.give(0, [&] {
                                        return builder.addNode("ScaleByShare",
                                                               {builder.gradOutput(), builder.input(1)});
                                    });
                                },
                            .stepKind = "eltwise"});

    // Picks this shard's part of a tensor for the whole batch. Input 1 has the part's shape.
    addShardStep(
        registry,
        {.type = "TakeShard",
         .inputs = {{"whole"}, {"model"}, place},
         .attributes = ShardRuns::attributes(),
         .takes = anyTensor,
         .infer = [](const NodeContext& context) { return Types{{context.element(), context.shape(1)}}; },
         .kernel = takeShardKernel,
         .unreadPorts = {1},
         .stepKind = "random"});

    // Counts the choices of each port. It has a Load balance's inputs.
    addShardStep(registry, {.type = "PortLoads",
                            .inputs = {{"probabilities"}, {"index"}},
                            .infer =
                                [](const NodeContext& context) {
                                    return Types{{ElementType::F64, {context.shape(0).back()}}};
                                },
                            .kernel = portLoadsKernel,
                            .unreadPorts = {0},
                            .stepKind = "loss"});
}

/// The parameters' gradients are this shard's part, as any other weight's are. The input's gradient needs the
/// sums over the whole batch.
void differentiateNormBySums(GradientBuilder& builder) {
    constexpr int sumsPort = 1;
    constexpr int scalePort = 2;
    constexpr int shiftPort = 3;
    const Attributes& epsilon = builder.context().node().attributes;
    const Value own =
        builder.addNode(own::normGradientSums.type,
                        {builder.input(0), builder.input(sumsPort), builder.gradOutput()}, epsilon);
    builder.give(shiftPort, [&] { return builder.addNode("RowOfSums", {own}, {{"row", std::int64_t{0}}}); });
    builder.give(scalePort, [&] { return builder.addNode("RowOfSums", {own}, {{"row", std::int64_t{1}}}); });
    builder.give(0, [&] {
        const Value all = builder.addNode(own::combineShards.type, {own, builder.input(sumsPort)});
        return builder.addNode(
            own::normInputGradient.type,
            {builder.input(0), builder.input(sumsPort), builder.input(scalePort), builder.gradOutput(), all},
            epsilon);
    });
}

Kernel rowOfSumsKernel(const NodeContext& context) {
    return [channels = context.extents(0)[1], row = context.integer("row")](const KernelBuffers& buffers) {
        const double* sums = buffers.in<double>(0) + row * channels;
        std::transform(sums, sums + channels, buffers.out<float>(),
                       [](double sum) { return static_cast<float>(sum); });
    };
}

/// Only the CPU back end has kernels for the four that read the data.
void addNormSteps(Registry& registry) {
    const auto rowsOfSums = [](std::int64_t rows) {
        return [rows](const NodeContext& context) {
            return Types{{ElementType::F64, {rows, context.shape(0)[1]}}};
        };
    };
    const InputPort sums{"sums", PortKind::Predicate};
    const InputPort scale = optionalPort({"weight"});
    const AttributeSpec epsilon = realAttribute("epsilon", "", 1e-5F, {});
    addShardStep(
        registry,
        {.type = "ChannelSums", .inputs = {{"X"}}, .infer = rowsOfSums(3), .flops = flopsPerInputElement(3)});
    addShardStep(registry, {.type = "NormBySums",
                            .inputs = {{"X"}, sums, scale, optionalPort({"bias"})},
                            .attributes = {epsilon},
                            .flops = flopsPerInputElement(2),
                            .gradient = differentiateNormBySums});
    // For each channel, the sum of gradOutput, and of its products with the normalised input.
    addShardStep(registry, {.type = "NormGradientSums",
                            .inputs = {{"X"}, sums, {"gradOutput"}},
                            .attributes = {epsilon},
                            .infer = rowsOfSums(2),
                            .flops = flopsPerInputElement(3)});
    addShardStep(registry, {.type = "NormInputGradient",
                            .inputs = {{"X"}, sums, scale, {"gradOutput"}, {"gradient sums"}},
                            .attributes = {epsilon},
                            .flops = flopsPerInputElement(4)});
    addShardStep(
        registry,
        {.type = "RowOfSums",
         .inputs = {{"sums"}},
         .attributes = {integerAttribute("row", "", 0, {})},
         .infer = [](const NodeContext& context) { return Types{{ElementType::F32, {context.shape(0)[1]}}}; },
         .kernel = rowOfSumsKernel,
         .stepKind = "batch_normalization"});
}

} // namespace

ShardRuns::ShardRuns(const NodeContext& context, int port) {
    const Extents extents = context.extents(port);
    const auto* axis = attributeOf<std::int64_t>(context.node(), "axis");
    runs_ = axis ? context.integer("runs") * elementCount(std::span(extents).first(*axis)) : 1;
    length_ = runs_ == 0 ? 0 : elementCount(extents) / runs_;
}

std::vector<AttributeSpec> ShardRuns::attributes() {
    return {integerAttribute("axis", "", 0, {}), integerAttribute("runs", "", 1, {})};
}

void addShardSteps(Registry& registry) {
    addExchanges(registry);
    addLocalSteps(registry);
    addNormSteps(registry);
}

} // namespace ty::ops
