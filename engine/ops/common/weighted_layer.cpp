#include "engine/ops/common/weighted_layer.h"

namespace ty::ops {
namespace {

constexpr std::array<std::pair<int, std::string_view>, 2> penalties{
    {{1, "weight_penalty"}, {2, "bias_penalty"}}};

void differentiateLayer(GradientBuilder& builder) {
    if (builder.context().flag("propagate_back"))
        builder.giveByKernel({0}, {.inputs = {1}});
    builder.giveByKernel({1, 2}, {.inputs = {0}});
    for (const auto& [port, name] : penalties) {
        const auto* rates = builder.context().find<Reals>(name);
        if (rates && builder.phase() == Phase::Training)
            builder.give(
                port, [&] { return builder.addNode("Penalty", {builder.input(port)}, {{"rates", *rates}}); });
    }
}

} // namespace

Operator weightedLayer(Operator definition) {
    definition.inputs = {{"X"}, parameterPort("weight"), optionalPort(parameterPort("bias"))};
    definition.attributes.push_back(
        flagAttribute("propagate_back", "Pass gradient", true, "If off, no gradient flows to its input."));
    for (const auto& [port, name] : penalties) {
        definition.attributes.push_back(
            {.name = std::string(name),
             .label = port == 1 ? "Weight L1, L2" : "Bias L1, L2",
             .kind = AttributeKind::RealList,
             .help = std::format(
                 "Two rates. In the training phase, L1 × sign(w) + L2 × w is added to the {}'s gradient.",
                 definition.inputs[port].name)});
    }
    definition.infer = [infer = std::move(definition.infer)](const NodeContext& context) {
        for (const auto& [port, name] : penalties) {
            if (const auto* rates = context.find<Reals>(name); rates && rates->size() != 2)
                fail("{} needs two numbers, the rates of L1 and of L2, but has {}", name, rates->size());
        }
        return infer(context);
    };
    definition.gradient = differentiateLayer;
    return definition;
}

} // namespace ty::ops
