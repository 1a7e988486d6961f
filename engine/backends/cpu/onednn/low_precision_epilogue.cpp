#include "engine/backends/cpu/onednn/low_precision_epilogue.h"

#include "engine/backends/cpu/onednn/lowerings.h"
#include "engine/ops/common/low_precision_layer.h"

#include <cmath>

namespace ty::cpu::onednn {
namespace {

constexpr double largestU8 = 255;

} // namespace

void LowPrecisionEpilogue::Pending::rescale(double factor, double addend) {
    gain *= factor;
    for (double* number : {&offset, &low, &high})
        *number = *number * factor + addend;
}

LowPrecisionEpilogue::LowPrecisionEpilogue(std::span<const NodeContext> chain, Desc result)
    : result_(std::move(result)),
      isConvolution_(chain.front().traits().isConvolution()),
      isInteger_(isIntegerLayer(chain.front().traits())),
      element_(chain.front().outputTypes()[0].element),
      mayHoldNan_(!isInteger_) {
    for (const NodeContext& node : chain.subspan(1)) {
        isComplete_ = isComplete_ && trailing_.empty() && take(node);
        element_ = node.outputTypes()[0].element;
    }
    // oneDNN passes the sums through f32, which loses the last digits of a large one.
    isComplete_ = isComplete_ && element_ != ElementType::I32;
    // oneDNN rounds and saturates a u8 result, so bounds at or beyond its range need no clamp.
    if (element_ == ElementType::U8) {
        pending_.low = pending_.low < 0.5 ? -HUGE_VAL : pending_.low;
        pending_.high = pending_.high > largestU8 - 0.5 ? HUGE_VAL : pending_.high;
    } else if (mayHoldNan_ && (pending_.low > -HUGE_VAL || pending_.high < HUGE_VAL)) {
        trailing_.insert(trailing_.begin(), {kernels::Operation::Clamp,
                                             static_cast<float>(std::exchange(pending_.low, -HUGE_VAL)),
                                             static_cast<float>(std::exchange(pending_.high, HUGE_VAL))});
    }
    flushPending();
    isComplete_ = isComplete_ && !losesNan_;
}

bool LowPrecisionEpilogue::take(const NodeContext& context) {
    const Node& node = context.node();
    const ElementType to = context.outputTypes()[0].element;
    if (node.is("Cast")) {
        const bool isUntouched = scales_.count + bias_.count + postOps_.len() == 0 && pending_ == Pending();
        return to == ElementType::F32
                   ? isUntouched && (element_ == ElementType::I32 || element_ == ElementType::BF16)
                   : to == ElementType::BF16 && element_ == ElementType::F32 && !isInteger_;
    }
    if (node.is("QuantizeLinear") || node.is("DequantizeLinear"))
        return takeQuantiser(context);
    if (element_ != ElementType::F32)
        return false;
    if (node.is(own::addDequantised)) {
        const double scale = context.real("scale");
        pending_.rescale(1 / scale, -context.real("zero"));
        appendBinary(dnnl::algorithm::binary_add, context, 1);
        pending_.gain = scale;
        return true;
    }
    const std::optional<kernels::PostOp> postOp = context.postOp(node.fusedPort());
    if (!postOp)
        return false;
    if (postOp->hasOperand())
        return takeArithmetic(context, postOp->operation);
    if (postOp->operation == kernels::Operation::Clamp) {
        pending_.low = std::clamp<double>(pending_.low, postOp->alpha, postOp->beta);
        pending_.high = std::clamp<double>(pending_.high, postOp->alpha, postOp->beta);
    } else if (postOp->operation == kernels::Operation::Scalar) {
        trailing_.push_back(*postOp);
    } else if (const std::optional<Eltwise> function = eltwiseOf(context)) {
        flushPending();
        appendEltwise(function->algorithm, function->alpha, function->beta);
    } else {
        return false;
    }
    return true;
}

bool LowPrecisionEpilogue::takeArithmetic(const NodeContext& context, kernels::Operation operation) {
    const Node& node = context.node();
    const bool multiplies = operation == kernels::Operation::Multiply;
    if (!multiplies && operation != kernels::Operation::Add)
        return false;
    const int port = 1 - node.fusedPort();
    const std::optional<Operand> operand = channelOperand(context, port);
    const bool isFirst = postOps_.len() == 0 && !hasBias() && pending_ == Pending();
    if (operand && isFirst && multiplies && isInteger_ && scales_.count == 0) {
        scales_ = *operand;
    } else if (operand && isFirst && !multiplies && operand->count == result_.get_dims()[1]) {
        bias_ = *operand;
    } else if (context.shape(0) == context.shape(1)) {
        appendBinary(multiplies ? dnnl::algorithm::binary_mul : dnnl::algorithm::binary_add, context, port);
    } else {
        return false;
    }
    const Tensor* constant = context.constant(port);
    constexpr float largest = std::numeric_limits<float>::max();
    mayHoldNan_ =
        mayHoldNan_ || !constant || !kernels::areAllWithin(constant->values<float>(), {-largest, largest}, 1);
    return true;
}

bool LowPrecisionEpilogue::takeQuantiser(const NodeContext& context) {
    const bool quantises = context.node().is("QuantizeLinear");
    const Tensor* scale = context.constant(1);
    const Tensor* zeros = context.constant(2);
    if (!scale || scale->size() != 1 || scale->element() != ElementType::F32 ||
        !std::isnormal(scale->at(0)) || scale->at(0) < 0 || (context.has(2) && !zeros) ||
        element_ != (quantises ? ElementType::F32 : ElementType::U8) ||
        context.outputTypes()[0].element != (quantises ? ElementType::U8 : ElementType::F32))
        return false;
    const double zero = zeros ? zeros->at(0) : 0;
    if (quantises) {
        pending_.rescale(1 / scale->at(0), zero);
        mayHoldNan_ = losesNan_ = false; // A u8 value cannot hold NaN anyway.
        return true;
    }
    pending_.low = std::clamp(pending_.low, 0.0, largestU8);
    pending_.high = std::clamp(pending_.high, 0.0, largestU8);
    flushPending();
    appendEltwise(dnnl::algorithm::eltwise_round, 0, 0);
    pending_.rescale(scale->at(0), -zero * scale->at(0));
    return true;
}

std::optional<LowPrecisionEpilogue::Operand> LowPrecisionEpilogue::channelOperand(const NodeContext& node,
                                                                                  int port) const {
    const Extents extents = paddedToRank(node.extents(port), node.outputExtents().size());
    const std::int64_t count = elementCount(extents);
    if (count != 1 && count != (isConvolution_ ? extents[1] : extents.back()))
        return std::nullopt;
    const Tensor* constant = node.constant(port);
    return Operand{&node, port, count, constant ? std::optional(*constant) : std::nullopt};
}

void LowPrecisionEpilogue::appendEltwise(dnnl::algorithm algorithm, double alpha, double beta) {
    postOps_.append_eltwise(algorithm, static_cast<float>(alpha), static_cast<float>(beta));
    losesNan_ = losesNan_ || (mayHoldNan_ && dropsNan({algorithm, static_cast<float>(alpha)}));
    cacheKey_ += std::format(" {} {} {}", static_cast<int>(algorithm), alpha, beta);
}

void LowPrecisionEpilogue::appendBinary(dnnl::algorithm algorithm, const NodeContext& node, int port) {
    flushPending();
    others_.emplace_back(DNNL_ARG_ATTR_MULTIPLE_POST_OP(postOps_.len()) | DNNL_ARG_SRC_1,
                         Operand{&node, port});
    postOps_.append_binary(algorithm, retyped(result_, node.element(port)));
    cacheKey_ += std::format(" {}", static_cast<int>(algorithm));
}

void LowPrecisionEpilogue::flushPending() {
    const auto [gain, offset, low, high] = std::exchange(pending_, {});
    if (gain != 1 || offset != 0)
        applyLinear(gain, offset);
    if (low == 0 && high == HUGE_VAL)
        appendEltwise(dnnl::algorithm::eltwise_relu, 0, 0);
    else if (low > -HUGE_VAL || high < HUGE_VAL)
        appendEltwise(dnnl::algorithm::eltwise_clip_v2, low, high);
}

void LowPrecisionEpilogue::applyLinear(double gain, double offset) {
    const std::optional<Tensor> scales = scales_.constant;
    const std::optional<Tensor> bias = bias_.constant;
    if (postOps_.len() > 0 || !scales || (hasBias() && !bias))
        return appendEltwise(dnnl::algorithm::eltwise_linear, gain, offset);
    scales_.constant = Tensor::generate(ElementType::F32, {scales_.count},
                                        [&](std::int64_t at) { return scales->at(at) * gain; });
    bias_.count = result_.get_dims()[1];
    bias_.constant = Tensor::generate(ElementType::F32, {bias_.count}, [&](std::int64_t at) {
        return (bias ? bias->at(at) : 0) * gain + offset;
    });
}

Arguments LowPrecisionEpilogue::read(PlanBuilder& builder) const {
    Arguments reads;
    for (const auto& [argument, operand] :
         {std::pair{DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS, scales_}, {DNNL_ARG_BIAS, bias_}}) {
        if (operand.constant)
            reads.emplace_back(argument, constantSlot(*operand.constant, builder));
        else if (operand.node)
            reads.emplace_back(argument,
                               builder.convert(builder.input(operand.node->node(), operand.port), nullptr));
    }
    for (const auto& [argument, operand] : others_) {
        const Slot slot = builder.inputInCurrentLayout(operand.node->node(), operand.port);
        reads.emplace_back(
            argument,
            builder.convert(slot, isConvolution_ ? layoutOf(retyped(result_, slot.element)) : nullptr));
    }
    return reads;
}

} // namespace ty::cpu::onednn
