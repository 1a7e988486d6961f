#include "engine/backends/cpu/native/post_ops.h"

#include "engine/backends/cpu/views.h"

#include <algorithm>
#include <cmath>

namespace ty::cpu::native {
namespace {

using kernels::Operation;
using kernels::PostOp;

enum class OperandShape : std::uint8_t { One, Row, Whole, Other };

int columnAxisOf(const NodePostOp& postOp, bool isConvolution) {
    return isConvolution ? 1 : static_cast<int>(postOp.node->outputExtents().size()) - 1;
}

OperandShape operandShapeOf(const NodePostOp& postOp, int port, bool isConvolution) {
    const Extents result = postOp.node->outputExtents();
    const Extents operand = paddedToRank(postOp.node->extents(port), result.size());
    const Size count = elementCount(operand);
    if (count == 1)
        return OperandShape::One;
    if (count == operand[columnAxisOf(postOp, isConvolution)])
        return OperandShape::Row;
    return postOp.node->extents(port) == result ? OperandShape::Whole : OperandShape::Other;
}

} // namespace

std::optional<NodePostOp> postOpOf(const NodeContext& node, int valuePort) {
    const std::optional<PostOp> postOp = node.postOp(valuePort);
    // Elu and Mish are left to oneDNN, because the native kernels have no vector code for them.
    if (!postOp || postOp->operation == Operation::Elu || postOp->operation == Operation::Mish)
        return std::nullopt;
    return NodePostOp{&node, *postOp, postOp->hasOperand() ? std::optional(1 - valuePort) : std::nullopt};
}

std::optional<std::vector<NodePostOp>> postOpsAfterHead(Chain chain, bool passesReshapes) {
    std::vector<NodePostOp> postOps;
    for (const NodeContext& node : chain.subspan(1)) {
        if (passesReshapes && node.traits().isView) {
            const Extents before = node.extents(0);
            const Extents after = node.outputExtents();
            if (!before.empty() && !after.empty() && before.back() == after.back())
                continue;
        }
        const std::optional<NodePostOp> postOp = postOpOf(node, node.node().fusedPort());
        if (!postOp)
            return std::nullopt;
        postOps.push_back(*postOp);
    }
    return postOps;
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

std::optional<Extents> stridesAsOperand(const Slot& operand, const Extents& extents,
                                        const Extents& valueStrides) {
    std::optional<Extents> own = broadcastStridesOf(operand, extents.size());
    for (std::size_t axis = 0; own && axis < extents.size(); ++axis) {
        if (extents[axis] > 1 && valueStrides[axis] == 1 && (*own)[axis] > 1)
            return std::nullopt;
    }
    return own;
}

PostOpDraft::PostOpDraft(const NodePostOp& source, const Extents& extents, const Extents& valueStrides,
                         NativeStep& step)
    : postOp(source.postOp) {
    if (!source.operandPort)
        return;
    Slot slot = step.builder().inputInCurrentLayout(source.node->node(), *source.operandPort);
    std::optional<Extents> own = stridesAsOperand(slot, extents, valueStrides);
    if (!own) {
        slot = step.builder().convert(
            slot,
            denseLike(slot.extents, {valueStrides.end() - std::ssize(slot.extents), valueStrides.end()}));
        own = broadcastStridesOf(slot, extents.size());
    }
    operand = step.read(slot);
    strides = own.value_or(Extents());
}

kernels::BatchedPostOp PostOpDraft::batched() const {
    kernels::BatchedPostOp bound{postOp};
    if (operand) {
        bound.postOp.operand = {nullptr, strides[strides.size() - 2], strides.back()};
        bound.outer.assign(strides.begin(), strides.end() - 2);
    }
    return bound;
}

bool EpilogueDraft::fits(const std::vector<NodePostOp>& postOps, bool isConvolution) {
    return std::ranges::none_of(postOps, [&](const NodePostOp& postOp) {
        return postOp.operandPort &&
               operandShapeOf(postOp, *postOp.operandPort, isConvolution) == OperandShape::Other;
    });
}

EpilogueDraft::EpilogueDraft(const std::vector<NodePostOp>& postOps, bool isConvolution, Address bias,
                             NativeStep& step)
    : bias_(bias) {
    bool isInRegisters = true;
    for (const NodePostOp& source : postOps) {
        PostOp postOp = source.postOp;
        Address operand;
        if (source.operandPort) {
            const Extents extents = source.node->outputExtents();
            const OperandShape operandShape = operandShapeOf(source, *source.operandPort, isConvolution);
            const bool isWhole = operandShape == OperandShape::Whole;
            operand = step.read(*source.node, *source.operandPort,
                                isWhole && isConvolution ? channelsLastLayout(extents) : nullptr);
            postOp.operand = {nullptr, isWhole ? extents[columnAxisOf(source, isConvolution)] : 0,
                              operandShape == OperandShape::One ? 0 : 1};
        }
        const bool addsVectors =
            isInRegisters && postOp.operation == Operation::Add && postOp.operand.columnStride == 1;
        if (addsVectors && postOp.operand.rowStride == 0 && !bias_) {
            bias_ = operand;
        } else if (addsVectors && !residual_) {
            residual_ = operand;
            fixed_.residual.stride = postOp.operand.rowStride;
        } else if (std::exchange(isInRegisters, false) && postOp.operation == Operation::Clamp) {
            fixed_.low = postOp.alpha;
            fixed_.high = postOp.beta;
        } else {
            postOps_.push_back(postOp);
            operands_.push_back(operand);
        }
    }
}

kernels::Epilogue EpilogueDraft::in(const KernelBuffers& buffers) {
    for (std::size_t index = 0; index < postOps_.size(); ++index)
        postOps_[index].operand.data = operands_[index].in(buffers);
    kernels::Epilogue epilogue = fixed_;
    epilogue.bias = bias_.in(buffers);
    epilogue.residual.data = residual_.in(buffers);
    epilogue.postOps = postOps_;
    return epilogue;
}

} // namespace ty::cpu::native
