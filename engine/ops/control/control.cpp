// Switch, Merge and IsTraining. None has a kernel: the executor routes the values of Switch and Merge, and
// IsTraining becomes a Constant once the phase is known.

#include "engine/ir/routing.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>

namespace ty::ops {
namespace {

int switchPortCount(const Graph& /*graph*/, const Node& node) {
    const auto* ports = attributeOf<std::int64_t>(node, "ports");
    return ports ? static_cast<int>(std::clamp<std::int64_t>(*ports, 2, maxSwitchPorts)) : 2;
}

void checkSwitchWeights(const NodeContext& context) {
    const TensorType& weights = context.type(switchWeightsPort);
    if (!choosesByIndex(context.node()))
        failAt(switchWeightsPort, "weights go with an index; set Ports, and wire the indices of a Top k");
    if (context.type(predicatePort).rank() < 2)
        failAt(predicatePort,
               "with weights, the index needs a last axis of choices for each row, but it is {}",
               toString(context.shape(predicatePort)));
    if (!isFloat(weights.element))
        failAt(switchWeightsPort, "the weights must be floats, not {}", toString(weights));
    requireShape(context, switchWeightsPort, context.shape(predicatePort));
}

/// The analysis gives each port its own rows, since that takes the Switches around this one.
Types inferSwitch(const NodeContext& context) {
    const TensorType& predicate = context.type(predicatePort);
    const bool isIndex = predicate.element == ElementType::I64 || predicate.element == ElementType::I32;
    const auto* ports = context.find<std::int64_t>("ports");
    if (ports && (*ports < 2 || *ports > maxSwitchPorts))
        fail("it can have from 2 to {} ports, not {}", maxSwitchPorts, *ports);
    if (const std::int64_t wanted = ports ? *ports : 2; context.node().outputCount() != wanted)
        fail("it has {} outputs, but its settings ask for {}", context.node().outputCount(), wanted);
    if (ports && !isIndex)
        failAt(predicatePort, "with Ports set, the predicate must be an index of i32 or i64, not {}",
               toString(predicate));
    if (!ports && predicate.element != ElementType::Bool)
        failAt(predicatePort, "the predicate must be a bool, not {}; {}", toString(predicate),
               isIndex ? "to choose by an index, set Ports"
                       : "use a comparison, or set a Constant to true or false");
    if (context.has(switchWeightsPort))
        checkSwitchWeights(context);
    return Types(context.node().outputs.size(), context.type(0));
}

Tensor truth(bool value) { return Tensor::fromValues(ElementType::Bool, {}, {value ? 1.0 : 0.0}); }

void fixSwitchInTraining(Graph& graph, const Registry& /*registry*/, NodeId id, Phase phase) {
    const Node node = graph.node(id);
    if (phase != Phase::Training || !isFixedInTraining(node))
        return;
    const bool takesSecond = *attributeOf<std::string>(node, "in_training") == "true";
    graph.connect({id, switchWeightsPort}, {});
    graph.bind({id, predicatePort}, node.name + ".predicate",
               {choosesByIndex(node) ? integerScalar(takesSecond ? 1 : 0) : truth(takesSecond)});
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
        .aliases = {"If", "branch", "gate", "condition", "route", "dispatch"},
        .help =
            "Sends its data out of the port that the predicate chooses. A predicate with a value for each "
            "sample or token sends each its own way. A branch computes only the rows that it gets.",
        .inputs = {{"data"},
                   {"predicate", PortKind::Predicate},
                   {.name = "weights", .optional = true, .shownWith = "ports"}},
        .outputs = {{"false"}, {.name = "true", .variadic = true}},
        .attributes =
            {{.name = "ports",
              .label = "Ports",
              .help = "If set, an index chooses among this many. With weights wired, each row goes to "
                      "all the ports on the index's last axis, and a Merge sums the results by weight."},
             choiceAttribute("in_training", "In training", {"by predicate", "false", "true"},
                             "The port that all rows take in the training phase. Among numbered "
                             "ports, false is 0 and true is 1.")},
        .takes = anyValue,
        .infer = inferSwitch,
        .outputCount = switchPortCount,
        .channels =
            [](ChannelLinks& links) {
                for (int port = 0; port < links.context().node().outputCount(); ++port)
                    links.tieAxes(0, port);
            },
        .summary =
            [](const NodeContext& context) {
                const Shape choices =
                    context.has(switchWeightsPort) ? context.shape(switchWeightsPort) : Shape();
                return choices.empty() ? ""
                                       : std::format("top {} of {}", toString(choices.back()),
                                                     context.node().outputCount());
            },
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
        .help =
            "Passes on whichever input is live, and that input's index. Where a Switch has divided the rows, "
            "it puts each back in its place. Two live inputs for one row are an error, unless the Switch has "
            "weights.",
        .inputs = {{.name = "inputs", .optional = true, .variadic = true}},
        .outputs = {{"value"}, {.name = "index", .minor = true}},
        .takes = anyValue,
        .infer = inferMerge,
        .dependsOnRun = mergesDifferentForms,
        .channels =
            [](ChannelLinks& links) {
                for (int port = 0; port < links.context().node().inputCount(); ++port) {
                    if (links.context().has(port))
                        links.tieAxes(port);
                }
            },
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
