#pragma once

#include "engine/backends/cpu/native/native_step.h"
#include "engine/kernels/batches.h"

namespace ty::cpu::native {

/// What an elementwise node does to the value that a chain hands it.
struct NodePostOp {
    const NodeContext* node = nullptr;
    kernels::PostOp postOp;
    std::optional<int> operandPort;
};

/// Empty for a node that no postOp computes.
std::optional<NodePostOp> postOpOf(const NodeContext& node, int valuePort);

/// Of the nodes after the chain's first. Empty if one of them is no postOp. With `passesReshapes`, those that
/// keep the last axis are passed over.
std::optional<std::vector<NodePostOp>> postOpsAfterHead(Chain chain, bool passesReshapes = false);

/// The strides that read a slot as if it were broadcast to this rank. Empty for a layout that has blocks.
std::optional<Extents> broadcastStridesOf(const Slot& slot, std::size_t rank);

/// A postOp whose operand is strided along each axis of the value.
struct PostOpDraft {
    kernels::PostOp postOp;
    Address operand;
    Extents strides; ///< Empty without an operand.

    /// For a value of these strides. The operand is reordered, unless it runs along the same innermost axis.
    PostOpDraft(const NodePostOp& source, const Extents& extents, const Extents& valueStrides,
                NativeStep& step);

    /// The last two axes are those of each matrix.
    kernels::BatchedPostOp in(const KernelBuffers& buffers) const;
};

/// The postOps after a product or a convolution, whose result is a matrix.
class EpilogueDraft {
public:
    /// An Epilogue, with the postOps that it points to.
    struct Bound {
        kernels::Epilogue epilogue;
        std::shared_ptr<std::vector<kernels::PostOp>> postOps;
    };

    /// Whether each operand is one number, a row, or a whole matrix. `isConvolution` says that the columns
    /// are axis 1 and not the last.
    static bool fits(const std::vector<NodePostOp>& postOps, bool isConvolution);

    EpilogueDraft() = default;
    EpilogueDraft(const std::vector<NodePostOp>& postOps, bool isConvolution, Address bias, NativeStep& step);
    Bound in(const KernelBuffers& buffers) const;

private:
    kernels::Epilogue fixed_;
    Address bias_;
    Address residual_;
    std::vector<std::pair<kernels::PostOp, Address>> postOps_;
};

} // namespace ty::cpu::native
