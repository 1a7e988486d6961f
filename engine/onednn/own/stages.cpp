#include "engine/onednn/own/stages.h"

#include "engine/onednn/lowerings.h"
#include "engine/onednn/views.h"

#include <algorithm>
#include <cmath>

namespace ty::onednn {
namespace {

using kernels::Operation;
using kernels::Stage;

std::optional<Stage> activationStage(const Eltwise& function) {
    using enum dnnl::algorithm;
    static const std::map<dnnl::algorithm, Operation> operations{
        {eltwise_relu, Operation::LeakyRelu},
        {eltwise_clip_v2, Operation::Clamp},
        {eltwise_hardsigmoid, Operation::HardSigmoid},
        {eltwise_hardswish, Operation::HardSwish},
        {eltwise_swish, Operation::Swish},
        {eltwise_logistic, Operation::Sigmoid},
        {eltwise_tanh, Operation::Tanh},
        {eltwise_gelu_erf, Operation::Gelu},
        {eltwise_gelu_tanh, Operation::GeluByTanh}};
    if (function.algorithm == eltwise_relu && function.alpha == 0)
        return Stage{Operation::Clamp, 0, HUGE_VALF};
    const auto found = operations.find(function.algorithm);
    return found == operations.end() ? std::nullopt
                                     : std::optional(Stage{found->second, function.alpha, function.beta});
}

enum class Reach : std::uint8_t { One, Row, Whole, Other };

int columnAxisOf(const NodeStage& stage, bool isConvolution) {
    return isConvolution ? 1 : static_cast<int>(stage.node->outputExtents().size()) - 1;
}

Reach reachOf(const NodeStage& stage, int port, bool isConvolution) {
    const Extents result = stage.node->outputExtents();
    const Extents operand = paddedToRank(stage.node->extents(port), result.size());
    const Size count = elementCount(operand);
    if (count == 1)
        return Reach::One;
    if (count == operand[columnAxisOf(stage, isConvolution)])
        return Reach::Row;
    return stage.node->extents(port) == result ? Reach::Whole : Reach::Other;
}

} // namespace

std::optional<NodeStage> stageOf(const NodeContext& node, int valuePort) {
    static const std::map<std::string_view, std::array<Operation, 2>> withOperand{
        {"Add", {Operation::Add, Operation::Add}},
        {"Sum", {Operation::Add, Operation::Add}},
        {"Sub", {Operation::Subtract, Operation::SubtractFrom}},
        {"Mul", {Operation::Multiply, Operation::Multiply}},
        {"Div", {Operation::Divide, Operation::DivideInto}},
        {"Max", {Operation::Maximum, Operation::Maximum}},
        {"Min", {Operation::Minimum, Operation::Minimum}}};
    static const std::map<std::string_view, Operation> plain{
        {"Sqrt", Operation::Sqrt},  {"Abs", Operation::Abs},
        {"Exp", Operation::Exp},    {"Reciprocal", Operation::Reciprocal},
        {"Neg", Operation::Negate}, {"NanToZero", Operation::NanToZero}};
    const std::string& op = node.node().op;
    if (withOperand.contains(op) && node.node().inputCount() == 2)
        return NodeStage{&node, {withOperand.at(op).at(valuePort)}, 1 - valuePort};
    if (valuePort != 0)
        return std::nullopt;
    if (op == "PRelu")
        return NodeStage{&node, {Operation::ParametricRelu}, 1};
    if (plain.contains(op))
        return NodeStage{&node, {plain.at(op)}};
    if (const Tensor* power = node.node().is("Pow") ? node.constant(1) : nullptr;
        power && power->size() == 1 && (power->at(0) == 2 || power->at(0) == 3))
        return NodeStage{&node, {power->at(0) == 2 ? Operation::Square : Operation::Cube}};
    const std::optional<Eltwise> function = eltwiseOf(node);
    const std::optional<Stage> stage = function ? activationStage(*function) : std::nullopt;
    return stage ? std::optional(NodeStage{&node, *stage}) : std::nullopt;
}

std::optional<std::vector<NodeStage>> stagesAfterHead(Chain chain, bool passesReshapes) {
    std::vector<NodeStage> stages;
    for (const NodeContext& node : chain.subspan(1)) {
        if (passesReshapes && node.definition().isView) {
            const Extents before = node.extents(0);
            const Extents after = node.outputExtents();
            if (!before.empty() && !after.empty() && before.back() == after.back())
                continue;
        }
        const std::optional<NodeStage> stage = stageOf(node, node.node().fusedPort());
        if (!stage)
            return std::nullopt;
        stages.push_back(*stage);
    }
    return stages;
}

std::optional<Extents> broadcastStridesOf(const Slot& slot, std::size_t rank) {
    std::optional<Extents> strides = stridesOf(slot);
    if (!strides)
        return std::nullopt;
    for (std::size_t axis = 0; axis < slot.extents.size(); ++axis)
        (*strides)[axis] = slot.extents[axis] == 1 ? 0 : (*strides)[axis];
    strides->insert(strides->begin(), rank - slot.extents.size(), 0);
    return strides;
}

StageDraft::StageDraft(const NodeStage& source, const Extents& extents, const Extents& valueStrides,
                       OwnStep& step)
    : stage(source.stage) {
    if (!source.operandPort)
        return;
    Slot slot = step.builder().inputAsItIs(source.node->node(), *source.operandPort);
    std::optional<Extents> own = broadcastStridesOf(slot, extents.size());
    const auto cutsAcross = [&](std::size_t axis) {
        return extents[axis] > 1 && valueStrides[axis] == 1 && (*own)[axis] > 1;
    };
    if (!own || std::ranges::any_of(std::views::iota(std::size_t{0}, extents.size()), cutsAcross)) {
        slot = step.builder().convert(
            slot,
            denseLike(slot.extents, {valueStrides.end() - std::ssize(slot.extents), valueStrides.end()}));
        own = broadcastStridesOf(slot, extents.size());
    }
    operand = step.read(slot);
    strides = own.value_or(Extents());
}

kernels::BatchedStage StageDraft::in(const KernelBuffers& buffers) const {
    kernels::BatchedStage bound{stage};
    if (operand) {
        bound.stage.operand = {operand.in(buffers), strides[strides.size() - 2], strides.back()};
        bound.outer.assign(strides.begin(), strides.end() - 2);
    }
    return bound;
}

bool EpilogueDraft::fits(const std::vector<NodeStage>& stages, bool isConvolution) {
    return std::ranges::none_of(stages, [&](const NodeStage& stage) {
        return stage.operandPort && reachOf(stage, *stage.operandPort, isConvolution) == Reach::Other;
    });
}

EpilogueDraft::EpilogueDraft(const std::vector<NodeStage>& stages, bool isConvolution, Address bias,
                             OwnStep& step)
    : bias_(bias) {
    bool isInRegisters = true;
    for (const NodeStage& source : stages) {
        Stage stage = source.stage;
        Address operand;
        if (source.operandPort) {
            const Extents extents = source.node->outputExtents();
            const Reach reach = reachOf(source, *source.operandPort, isConvolution);
            const bool isWhole = reach == Reach::Whole;
            operand = step.read(*source.node, *source.operandPort,
                                isWhole && isConvolution ? layoutOf(channelsLast(extents)) : nullptr);
            stage.operand = {nullptr, isWhole ? extents[columnAxisOf(source, isConvolution)] : 0,
                             reach == Reach::One ? 0 : 1};
        }
        const bool addsVectors =
            isInRegisters && stage.operation == Operation::Add && stage.operand.columnStride == 1;
        if (addsVectors && stage.operand.rowStride == 0 && !bias_) {
            bias_ = operand;
        } else if (addsVectors && !residual_) {
            residual_ = operand;
            fixed_.residual.stride = stage.operand.rowStride;
        } else if (std::exchange(isInRegisters, false) && stage.operation == Operation::Clamp) {
            fixed_.low = stage.alpha;
            fixed_.high = stage.beta;
        } else {
            stages_.emplace_back(stage, operand);
        }
    }
}

EpilogueDraft::Bound EpilogueDraft::in(const KernelBuffers& buffers) const {
    Bound bound{fixed_, std::make_shared<std::vector<Stage>>()};
    for (const auto& [stage, operand] : stages_)
        bound.stages->emplace_back(stage).operand.data = operand.in(buffers);
    bound.epilogue.bias = bias_.in(buffers);
    bound.epilogue.residual.data = residual_.in(buffers);
    bound.epilogue.stages = *bound.stages;
    return bound;
}

} // namespace ty::onednn
