// Switch, Merge and IsTraining. None has a kernel: the executor routes the values of Switch and Merge, and
// IsTraining becomes a Constant once the phase is known.

#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

Types inferSwitch(const NodeContext& context) {
    const TensorType& predicate = context.type(1);
    if (predicate.element != ElementType::Bool)
        failAt(1,
               "the predicate must be a bool, not {}; use a comparison, or set a Constant to true or false",
               toString(predicate));
    for (const Dim& dim : predicate.shape) {
        if (dim.conflictsWith(1)) {
            failAt(1,
                   "the predicate must be one value, not {}; a Switch sends a whole batch one way, so run at "
                   "batch 1",
                   toString(predicate.shape));
        }
    }
    return {context.type(0), context.type(0)};
}

Tensor truth(bool value) { return Tensor::fromValues(ElementType::Bool, {}, {value ? 1.0 : 0.0}); }

void fixSwitchInTraining(Graph& graph, const Registry& /*registry*/, NodeId id, Phase phase) {
    const auto* port = attributeOf<std::string>(graph.node(id), "in_training");
    if (phase == Phase::Training && port && *port != "by predicate")
        graph.bind({id, 1}, graph.node(id).name + ".predicate", {truth(*port == "true")});
}

Types branchTypes(const NodeContext& context) {
    Types types;
    for (int port = 0; port < context.node().inputCount(); ++port) {
        if (context.has(port))
            types.push_back(context.type(port));
    }
    if (types.empty())
        failAt(0, "no input is connected");
    // The element types may differ if a branch gives an empty optional.
    if (std::ranges::none_of(types, &TensorType::isNone))
        requireOneElementType(context);
    return types;
}

bool mergesDifferentForms(const NodeContext& context) {
    const Types types = branchTypes(context);
    return !std::ranges::all_of(types, [&](const TensorType& type) { return haveSameForm(type, types[0]); });
}

Types inferMerge(const NodeContext& context) {
    const Types types = branchTypes(context);
    TensorType merged = types[0];
    for (const TensorType& type : types)
        forgetDifferences(merged, type);
    return {merged, {ElementType::I64, {}}};
}

void becomeConstant(Graph& graph, const Registry& /*registry*/, NodeId id, Phase phase) {
    graph.update(id, [&](Node& node) {
        node.op = "Constant";
        node.domain.clear();
        node.attributes = {{"value", truth(phase == Phase::Training)}};
    });
}

} // namespace

void addControl(Registry& registry) {
    registry.add({
        .type = "Switch",
        .domain = std::string(ownDomain),
        .traits = {.keepsValues = true},
        .title = "Switch",
        .namePrefix = "switch",
        .category = Category::Control,
        .aliases = {"If", "branch", "gate", "condition"},
        .help = "Sends its data out of the false or the true port. Whatever hangs on the other port is "
                "skipped and costs no time.",
        .inputs = {{"data"}, {"predicate", PortKind::Predicate}},
        .outputs = {{"false"}, {"true"}},
        .attributes = {choiceAttribute("in_training", "In training", {"by predicate", "false", "true"},
                                       "The port to take in the training phase.")},
        .takes = anyValue,
        .infer = inferSwitch,
        // The gradient of an output is live only when that branch was taken.
        .gradient = [](GradientBuilder& builder) { builder.give(0, [&] { return builder.gradOutput(); }); },
        .enterPhase = fixSwitchInTraining,
    });
    registry.add({
        .type = "Merge",
        .domain = std::string(ownDomain),
        .title = "Merge",
        .namePrefix = "merge",
        .category = Category::Control,
        .aliases = {"join branches", "phi"},
        .help = "Passes on whichever input is live, and that input's index. Two live inputs are an error.",
        .inputs = {{.name = "inputs", .optional = true, .variadic = true}},
        .outputs = {{"value"}, {.name = "index", .minor = true}},
        .takes = anyValue,
        .infer = inferMerge,
        .dependsOnRun = mergesDifferentForms,
        .gradient =
            [](GradientBuilder& builder) {
                for (const int port : builder.wantedPorts())
                    builder.give(port, [&] {
                        return builder.shapedLike("ReshapeLike", builder.gradOutputIfLive(port), port);
                    });
            },
    });
    registry.add({
        .type = "IsTraining",
        .domain = std::string(ownDomain),
        .title = "Is training",
        .namePrefix = "training",
        .category = Category::Control,
        .aliases = {"phase", "learning_phase"},
        .help = "True in the training phase and false in inference. It drives a Switch.",
        .infer = [](const NodeContext&) { return Types{{ElementType::Bool}}; },
        .enterPhase = becomeConstant,
    });
}

} // namespace ty::ops
