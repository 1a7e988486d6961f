// The definitions of the recurrent layers. Their arithmetic is in recurrent_kernel.cpp.

#include "engine/ops/common/recurrent.h"
#include "engine/core/text.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <cmath>

namespace ty::ops {
namespace {

Dim hiddenSize(const NodeContext& context) {
    requireShape(context, RecurrentPort::recurrence, Shape(3));
    return context.find<std::int64_t>("hidden_size") ? Dim(positive(context, "hidden_size"))
                                                     : context.shape(RecurrentPort::recurrence)[2];
}

Types inferRecurrent(const NodeContext& context) {
    using Port = RecurrentPort;
    requireFloat(context);
    requireShape(context, 0, Shape(3));
    checkActivations(context);
    const bool isBatchFirst = context.flag("layout");
    const Dim& steps = context.shape(0)[isBatchFirst ? 1 : 0];
    const Dim& batch = context.shape(0)[isBatchFirst ? 0 : 1];
    const Dim directions = directionCount(context);
    const Dim hidden = hiddenSize(context);
    const Dim gates = resized(hidden, gateCount(context));
    const Shape state = isBatchFirst ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
    const std::map<int, Shape> expected{{Port::weights, {directions, gates, context.shape(0)[2]}},
                                        {Port::recurrence, {directions, gates, hidden}},
                                        {Port::bias, {directions, resized(gates, 2)}},
                                        {Port::firstHidden, state},
                                        {Port::firstCell, state},
                                        {Port::peepholes, {directions, resized(hidden, 3)}}};
    for (const auto& [port, shape] : expected) {
        requireShape(context, port, shape);
        requireTypeOf(context, port, 0);
    }
    requireShape(context, Port::lengths, {batch});
    if (context.has(Port::lengths))
        requireIndices(context, Port::lengths);
    const Shape all =
        isBatchFirst ? Shape{batch, steps, directions, hidden} : Shape{steps, directions, batch, hidden};
    return {{context.element(), all}, {context.element(), state}, {context.element(), state}};
}

std::vector<ParameterSpec> recurrentParameters(const NodeContext& context) {
    requireShape(context, 0, Shape(3));
    const std::int64_t hidden = positive(context, "hidden_size");
    const std::int64_t directions = directionCount(context);
    const std::int64_t gates = gateCount(context) * hidden;
    const double spread = 1 / std::sqrt(static_cast<double>(hidden));
    return {
        {RecurrentPort::weights, Extents{directions, gates, fixedSize(context, 2, "features")}, 0, spread},
        {RecurrentPort::recurrence, Extents{directions, gates, hidden}, 0, spread},
        {RecurrentPort::bias, Extents{directions, 2 * gates}}};
}

double recurrentFlops(const NodeContext& context) {
    const RecurrentSizes sizes = recurrentSizes(context);
    return 2 * static_cast<double>(sizes.steps * sizes.batch) *
           static_cast<double>(sizes.directions * sizes.gates * sizes.hidden) *
           static_cast<double>(sizes.features + sizes.hidden);
}

Operator recurrent(Operator definition) {
    definition.title = definition.type;
    definition.namePrefix = lowerCase(definition.type);
    definition.category = Category::Layers;
    definition.aliases = {"Recurrent"};
    definition.help +=
        " Its input is batch × steps × features, and its result batch × steps × directions × hidden.";
    definition.inputs.insert(
        definition.inputs.begin(),
        {{"X"},
         parameterPort("weight"),
         parameterPort("recurrence"),
         optionalPort(parameterPort("bias")),
         optionalPort({.name = "lengths", .kind = PortKind::Operand, .literalType = ElementType::I32}),
         optionalPort({"first hidden"})});
    definition.outputs = {{"Y"}, {"last hidden"}};
    definition.traits.mixesAlong = [](const NodeContext& context, int axis) {
        return axis != (context.flag("layout") ? 0 : 1);
    };
    const auto coefficients = [](std::string name) {
        return AttributeSpec{.name = std::move(name),
                             .kind = AttributeKind::RealList,
                             .help = "For those activations that take one, in their order."};
    };
    definition.attributes.insert(
        definition.attributes.begin(),
        {{.name = "hidden_size",
          .label = "Hidden",
          .initial = std::int64_t{32},
          .help = "The size of the state."},
         choiceAttribute("direction", "Direction", {"forward", "reverse", "bidirectional"},
                         "Each direction has its own weights."),
         inOpsets(
             {.first = 14},
             startingAs(std::int64_t{1}, flagAttribute("layout", "Batch first", false,
                                                       "If off, the input is steps × batch × features, and "
                                                       "the result steps × directions × batch × hidden."))),
         {.name = "activations",
          .kind = AttributeKind::TextList,
          .help = "In place of the usual sigmoid and tanh."},
         coefficients("activation_alpha"),
         coefficients("activation_beta"),
         {.name = "clip",
          .label = "Clip",
          .kind = AttributeKind::Real,
          .help = "Bounds what the gates' activations get."}});
    definition.infer = inferRecurrent;
    definition.kernel = recurrentKernel;
    definition.flops = recurrentFlops;
    definition.parameters = recurrentParameters;
    definition.summary = [](const NodeContext& context) {
        return toString(hiddenSize(context)) + (directionCount(context) == 2 ? " · both ways" : "");
    };
    definition.gradient = differentiateRecurrent;
    definition.backward = recurrentBackward;
    definition.stepKind = "rnn";
    return definition;
}

} // namespace

std::int64_t gateCount(const NodeContext& context) {
    if (context.node().is("LSTM"))
        return 4;
    return context.node().is("GRU") ? 3 : 1;
}

std::int64_t directionCount(const NodeContext& context) {
    return context.get<std::string>("direction") == "bidirectional" ? 2 : 1;
}

RecurrentSizes recurrentSizes(const NodeContext& context) {
    const Extents input = context.extents(0);
    const int batchAxis = context.flag("layout") ? 0 : 1;
    return {input[1 - batchAxis],       input[batchAxis],        input[2],
            hiddenSize(context).size(), directionCount(context), gateCount(context)};
}

void addRecurrent(Registry& registry) {
    Operator lstm = recurrent({
        .type = "LSTM",
        .help = "A recurrent layer with a cell that gates write, keep and read.",
        .inputs = {optionalPort({"first cell"}), optionalPort(parameterPort("peepholes"))},
        .attributes = {flagAttribute("input_forget", "", false,
                                     "The forget gate is one minus the input gate.")},
    });
    lstm.outputs.push_back({"last cell"});
    registry.add(std::move(lstm));
    registry.add(recurrent({
        .type = "GRU",
        .help = "A recurrent layer with an update gate and a reset gate.",
        .attributes = {startingAs(std::int64_t{1},
                                  flagAttribute("linear_before_reset", "Reset last", false,
                                                "Resets after the state's product, as PyTorch does."))},
    }));
    registry.add(recurrent(
        {.type = "RNN", .help = "The plain recurrent layer: tanh of the input's and the state's products."}));
}

} // namespace ty::ops
