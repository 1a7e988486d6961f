#pragma once

#include "engine/backends/cpu/native/native_step.h"
#include "engine/kernels/batches.h"

namespace ty::cpu::native {

/// An elementwise node as a post-op on the value that comes from the previous node of its chain.
struct NodePostOp {
    const NodeContext* node = nullptr;
    kernels::PostOp postOp;
    std::optional<int> operandPort;
};

/// Empty for a node that the native kernels do not run as a post-op.
std::optional<NodePostOp> postOpOf(const NodeContext& node, int valuePort);

/// The post-ops for the nodes after the chain's first. Empty if one of them is not a post-op. With
/// `passesReshapes`, reshapes that keep the last axis are skipped.
std::optional<std::vector<NodePostOp>> postOpsAfterHead(Chain chain, bool passesReshapes = false);

/// The strides that read a slot as if it were broadcast to this rank. Empty for a layout that has blocks.
std::optional<Extents> broadcastStridesOf(const Slot& slot, std::size_t rank);

/// The strides of a post-op's operand, if it can be read where it is. It cannot if its layout is blocked, or
/// is not contiguous along the innermost axis of the value, which `extents` and `valueStrides` describe.
std::optional<Extents> stridesAsOperand(const Slot& operand, const Extents& extents,
                                        const Extents& valueStrides);

/// A post-op whose operand is strided along each axis of the value.
struct PostOpDraft {
    kernels::PostOp postOp;
    Address operand;
    Extents strides; ///< Empty without an operand.

    /// The operand is reordered if it must be.
    PostOpDraft(const NodePostOp& source, const Extents& extents, const Extents& valueStrides,
                NativeStep& step);

    /// The last two axes are each matrix's rows and columns. Each run must set the operand's address.
    kernels::BatchedPostOp batched() const;
};

/// Gives the post-ops that came from these drafts their operands' addresses in this run.
inline void pointAtOperands(std::span<kernels::BatchedPostOp> postOps, std::span<const PostOpDraft> drafts,
                            const KernelBuffers& buffers) {
    for (std::size_t index = 0; index < postOps.size(); ++index)
        postOps[index].postOp.operand.data = drafts[index].operand.in(buffers);
}

/// Builds the Epilogue for the post-ops after a Gemm or a convolution, whose result is viewed as a matrix.
class EpilogueDraft {
public:
    /// Whether each operand is one number, a row, or a whole matrix. `isConvolution` says that the columns
    /// are axis 1 and not the last.
    static bool fits(const std::vector<NodePostOp>& postOps, bool isConvolution);

    EpilogueDraft() = default;
    EpilogueDraft(const std::vector<NodePostOp>& postOps, bool isConvolution, Address bias, NativeStep& step);

    /// The result points into this object.
    kernels::Epilogue in(const KernelBuffers& buffers);

private:
    kernels::Epilogue fixed_;
    Address bias_;
    Address residual_;
    std::vector<kernels::PostOp> postOps_;
    std::vector<Address> operands_; ///< One for each post-op.
};

} // namespace ty::cpu::native
