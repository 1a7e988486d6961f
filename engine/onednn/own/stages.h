#pragma once

#include "engine/kernels/batches.h"
#include "engine/onednn/own/own_step.h"

namespace ty::onednn {

/// What an elementwise node does to the value that a chain hands it.
struct NodeStage {
    const NodeContext* node = nullptr;
    kernels::Stage stage;
    std::optional<int> operandPort;
};

/// Empty for a node that no stage computes.
std::optional<NodeStage> stageOf(const NodeContext& node, int valuePort);

/// Of the nodes after the chain's first. Empty if one of them is no stage. With `passesReshapes`, those that
/// keep the last axis are passed over.
std::optional<std::vector<NodeStage>> stagesAfterHead(Chain chain, bool passesReshapes = false);

/// The strides that read a slot as if it were broadcast to this rank. Empty for a layout that has blocks.
std::optional<Extents> broadcastStridesOf(const Slot& slot, std::size_t rank);

/// A stage whose operand is strided along each axis of the value.
struct StageDraft {
    kernels::Stage stage;
    Address operand;
    Extents strides; ///< Empty without an operand.

    /// For a value of these strides. The operand is reordered, unless it runs along the same innermost axis.
    StageDraft(const NodeStage& source, const Extents& extents, const Extents& valueStrides, OwnStep& step);

    /// The last two axes are those of each matrix.
    kernels::BatchedStage in(const KernelBuffers& buffers) const;
};

/// The stages after a product or a convolution, whose result is a matrix.
class EpilogueDraft {
public:
    /// An Epilogue, with the stages that it points to.
    struct Bound {
        kernels::Epilogue epilogue;
        std::shared_ptr<std::vector<kernels::Stage>> stages;
    };

    /// Whether each operand is one number, a row, or a whole matrix. `isConvolution` says that the columns
    /// are axis 1 and not the last.
    static bool fits(const std::vector<NodeStage>& stages, bool isConvolution);

    EpilogueDraft() = default;
    EpilogueDraft(const std::vector<NodeStage>& stages, bool isConvolution, Address bias, OwnStep& step);
    Bound in(const KernelBuffers& buffers) const;

private:
    kernels::Epilogue fixed_;
    Address bias_;
    Address residual_;
    std::vector<std::pair<kernels::Stage, Address>> stages_;
};

} // namespace ty::onednn
