#pragma once

#include "engine/backends/cpu/native/post_ops.h"
#include "engine/kernels/elementwise.h"

/// What the steps that go once over strided tensors share: elementwise nodes, copies and reductions.
namespace ty::cpu::native {

/// The tensor that a chain starts from, and what is done to it.
struct ChainSource {
    Slot input;
    Extents strides; ///< As it is broadcast to the chain's rank.
    std::vector<NodePostOp> postOps;
};

/// Empty unless all the nodes are post-ops, and the input has strides.
std::optional<ChainSource> sourceOf(Chain chain, PlanBuilder& builder);
/// The same for a chain whose first node only passes its input on, or reduces it.
std::optional<ChainSource> sourceAfterHead(Chain chain, PlanBuilder& builder);

/// Sorts the axes into the result's memory order, and merges those that are contiguous in every operand.
/// strides[0] belongs to the result and strides[1] to the input; all are rewritten. Returns the new sizes, of
/// at least two axes.
Extents joinAxes(const Extents& extents, const std::vector<Extents*>& strides);

/// One pass over some extents, which writes the step's result or a part of it.
class ChainDraft {
public:
    /// `others` are strides whose axes must be joined as the chain's are.
    ChainDraft(NativeStep& step, const Slot& input, const Extents& extents, Extents inputStrides,
               Extents resultStrides, const std::vector<NodePostOp>& postOps = {}, Size resultOffset = 0,
               Extents others = {});

    const kernels::ElementwiseChain& sizes() const { return chain_; }

    /// The chain with this run's addresses.
    kernels::ElementwiseChain& in(const KernelBuffers& buffers);

private:
    Address input_;
    Size resultOffset_;
    std::vector<PostOpDraft> postOps_;
    kernels::ElementwiseChain chain_;
};

void addChains(NativeStep& step, std::vector<ChainDraft> drafts);

/// Allocates the step's result, row-major or channels-last, and returns its strides.
Extents writeDense(NativeStep& step, const NodeContext& last, bool hasChannelsLast);

} // namespace ty::cpu::native
