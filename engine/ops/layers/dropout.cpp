// Dropout is an identity until a phase turns it into ActiveDropout, which draws a new mask in each run.

#include "engine/core/random.h"
#include "engine/ops/common/floats.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"
#include "engine/ops/training/shard_steps.h"
#include "engine/target/cpu_clones.h"

#include <algorithm>

namespace ty::ops {
namespace {

constexpr int ratioPort = 1;
constexpr int modePort = 2;
constexpr int seedPort = 3;
constexpr int placePort = 4;

double settingAt(const NodeContext& context, int port, double fallback) {
    const Tensor* setting = context.constant(port);
    if (setting && (setting->size() != 1 || !isNumber(setting->element())))
        failAt(port, "{} must be one value", context.definition().inputName(port));
    return setting ? setting->at(0) : fallback;
}

double ratioOf(const NodeContext& context) {
    const double ratio = settingAt(context, ratioPort, context.real("ratio"));
    if (!(ratio >= 0 && ratio < 1))
        fail("the ratio must be at least 0 and less than 1, not {:.6g}", ratio);
    return ratio;
}

Types inferDropout(const NodeContext& context) {
    requireFloat(context);
    ratioOf(context);
    settingAt(context, modePort, 0);
    constexpr int boolMaskOpset = 10;
    return {context.type(0),
            {context.node().opset < boolMaskOpset ? context.element() : ElementType::Bool, context.shape(0)}};
}

/// Which elements survive, and what they are multiplied by.
struct Thinning {
    std::uint64_t seed;
    double kept;
    double scale;

    bool keeps(std::int64_t index) const { return uniformAt(seed, index) < kept; }
};

/// `first` is the first element's index in the whole batch's tensor.
template <class T>
TY_FOR_EACH_CPU void thin(const Thinning thinning, std::int64_t first, std::int64_t count, const T* from,
                          T* to) {
#pragma omp simd
    for (std::int64_t at = 0; at < count; ++at) {
        const auto scaled = static_cast<T>(from[at] * thinning.scale);
        to[at] = thinning.keeps(first + at) ? scaled : 0;
    }
}

TY_FOR_EACH_CPU void markSurvivors(const Thinning thinning, std::int64_t first, std::int64_t count,
                                   bool* mask) {
#pragma omp simd
    for (std::int64_t at = 0; at < count; ++at)
        mask[at] = thinning.keeps(first + at);
}

template <class T>
Kernel dropoutKernel(const NodeContext& context) {
    const double kept = 1 - ratioOf(context);
    const bool drops =
        context.has(seedPort) && (context.flag("in_training") || settingAt(context, modePort, 0) != 0);
    const double scale = context.flag("scale") ? (drops ? 1 / kept : 1) : (drops ? 1 : kept);
    return [=, runs = ShardRuns(context, 0),
            maskType = context.outputTypes().back().element](const KernelBuffers& buffers) {
        const Thinning thinning{drops ? *buffers.in<std::uint64_t>(seedPort) : 0, drops ? kept : 1, scale};
        runs.forEach(buffers.in<ShardPlace>(placePort), [&](std::int64_t at, std::int64_t index) {
            forEachRun(runs.length(), [&](std::int64_t start, std::int64_t count) {
                thin(thinning, index + start, count, buffers.in<T>(0) + at + start,
                     buffers.out<T>() + at + start);
                if (buffers.outputs.size() < 2)
                    return;
                if (maskType == ElementType::Bool) {
                    markSurvivors(thinning, index + start, count, buffers.out<bool>(1) + at + start);
                } else {
                    for (std::int64_t next = start; next < start + count; ++next)
                        storeElement(maskType, buffers.outputs[1], at + next,
                                     thinning.keeps(index + next) ? 1 : 0);
                }
            });
        });
    };
}

void activateDropout(Graph& graph, const Registry& registry, NodeId id, Phase phase) {
    const Node dropout = graph.node(id);
    const Tensor* mode = graph.boundTensor(dropout, modePort);
    const bool isOff =
        !dropout.hasInput(modePort) || (mode && *mode == Tensor::fromValues(ElementType::Bool, {}, {0}));
    const bool mayDrop = phase == Phase::Training || !isOff;
    const auto* scale = attributeOf<std::int64_t>(dropout, "scale");
    if (!mayDrop && (!scale || *scale != 0))
        return;
    Source seed;
    if (mayDrop) {
        const auto* stated = attributeOf<std::int64_t>(dropout, "seed");
        const Value drawn =
            addHelper(graph, dropout, registry.get("RandomSeed"), {}, {{"seed", stated ? *stated : 0}});
        graph.connect({drawn.node, gatePort}, dropout.gate ? *dropout.gate : dropout.source(0));
        seed = drawn;
    }
    graph.update(id, [&](Node& node) {
        node.op = "ActiveDropout";
        node.domain = ownDomain;
        node.standsFor = node.origins();
        node.attributes["in_training"] = std::int64_t{phase == Phase::Training ? 1 : 0};
        node.setInput(seedPort, seed);
    });
}

Operator dropout() {
    return {
        .type = "Dropout",
        .traits = {.isView = true, .isIdentity = true, .keepsValues = true},
        .title = "Dropout",
        .namePrefix = "dropout",
        .category = Category::Layers,
        .aliases = {"regularise"},
        .help = "Zeroes random values in the training phase. In inference it passes its input on.",
        .inputs = {{"X"},
                   {.name = "ratio",
                    .kind = PortKind::Setting,
                    .optional = true,
                    .literalType = ElementType::F32,
                    .initial = Tensor::fromValues(ElementType::F32, {}, {0.5}),
                    .opsets = {.first = 12}},
                   {.name = "training_mode",
                    .kind = PortKind::Setting,
                    .optional = true,
                    .literalType = ElementType::Bool,
                    .opsets = {.first = 12}}},
        .outputs = {{"Y"}, {"mask", true, true}},
        .attributes = {inOpsets({.last = 11},
                                realAttribute("ratio", "Ratio", 0.5F, "The share of values dropped.")),
                       inOpsets({.first = 12},
                                integerAttribute("seed", "", 0, "Seeds the choice of values.")),
                       flagAttribute("scale", "Scale up", true,
                                     "Training divides the survivors by 1 − ratio. If off, inference "
                                     "multiplies by 1 − ratio instead.")},
        .infer = inferDropout,
        .kernel = forFloats([]<class T>(T, const NodeContext& context) { return dropoutKernel<T>(context); }),

        .gradient = [](GradientBuilder& builder) { builder.give(0, [&] { return builder.gradOutput(); }); },
        .enterPhase = activateDropout,
    };
}

Operator activeDropout() {
    Operator active = dropout();
    active.type = "ActiveDropout";
    active.domain = ownDomain;
    active.inputs.push_back(optionalPort({"seed"}));
    // A shard of a batch drops what the whole batch would in its place.
    active.inputs.push_back(optionalPort({"place", PortKind::Predicate}));
    std::ranges::copy(ShardRuns::attributes(), std::back_inserter(active.attributes));
    active.attributes.push_back(flagAttribute("in_training", "", false, {}));
    for (AttributeSpec& spec : active.attributes)
        spec.opsets = {};
    active.traits = {};
    active.flops = flopsPerInputElement(1);
    // The same seed draws the same mask, so the mask need not be saved for the backward pass.
    active.gradient = [](GradientBuilder& g) {
        g.give(0, [&] {
            std::vector<Source> inputs = g.context().node().inputs;
            inputs[0] = g.gradOutput();
            return g.addNode("ActiveDropout", std::move(inputs), g.context().node().attributes);
        });
    };
    active.enterPhase = nullptr;
    active.stepKind = "dropout";
    active.isInternal = true;
    return active;
}

} // namespace

void addDropout(Registry& registry) {
    registry.add(dropout());
    registry.add(activeDropout());
    registry.add({
        .type = "RandomSeed",
        .domain = std::string(ownDomain),
        .attributes = {integerAttribute("seed", "", 0, {}), {.name = "ordinal"}},
        .infer = [](const NodeContext&) { return Types{{ElementType::U64}}; },
        .isInternal = true,
    });
}

} // namespace ty::ops
