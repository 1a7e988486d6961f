#pragma once

#include "engine/backends/cpu/onednn/layout.h"
#include "engine/ops/common/matrix.h"
#include "engine/ops/common/window.h"

namespace ty::cpu::onednn {

/// Marks an Operand that is not an input port, but what the forward primitive saved under the same argument.
inline constexpr int savedPort = -1;

/// One input of a primitive.
struct Operand {
    int argument = 0; ///< DNNL_ARG_…
    int port = 0;
    /// How to read the port's row-major bytes, when the primitive sees them under other dimensions.
    std::optional<Desc> view;
    std::optional<Tensor> constant; ///< Read in place of the port.
};

/// One output of a primitive. If the node has no such output, it is written and then discarded.
struct Result {
    int argument = DNNL_ARG_DST;
    int port = 0; ///< The node's output, or for a backward primitive the input whose gradient it is.
    /// How the port's row-major bytes hold it, when the primitive sees them under other dimensions.
    std::optional<Desc> view;
};

/// A primitive that computes a node. Describing one adds nothing to the plan.
struct Primitive {
    std::string kind;
    dnnl::primitive_desc_base descriptor;
    std::vector<Operand> operands;
    std::vector<Result> results{Result()};
};

struct LoweringRequest {
    const NodeContext& node;
    std::vector<Desc> inputs; ///< The inputs' layouts, as their producers wrote them.
    dnnl::primitive_attr attributes;
    bool keepsChannelsLast = false; ///< Forces channels-last on a convolution, instead of oneDNN's choice.
};

/// Empty when oneDNN has no primitive that means exactly what the node does. May throw dnnl::error too.
using Lowering = std::optional<Primitive> (*)(const LoweringRequest&);

/// Null for an operator that always runs on its portable kernel.
Lowering findLowering(const NodeContext& node);

std::optional<Primitive> lowerRecurrent(const LoweringRequest& request);

/// An elementwise function in oneDNN's terms, for an eltwise primitive or a post-op.
struct Eltwise {
    dnnl::algorithm algorithm{};
    float alpha = 0;
    float beta = 0;
};

/// Empty if the node is not one of oneDNN's eltwise functions.
std::optional<Eltwise> eltwiseOf(const NodeContext& node);

struct BackwardRequest {
    const NodeContext& node; ///< The forward node.
    const BackwardOf& of;
    Desc input;                        ///< Its first input's layout, if the Backward node reads that.
    Desc output;                       ///< The same for its output.
    dnnl::primitive_desc_base forward; ///< How the forward node ran, or would have.
    dnnl::primitive_attr attributes;

    bool wants(int port) const { return std::ranges::count(of.ports, port) > 0; }
};

/// Like Lowering, for a Backward node. The operands refer to the Backward node's ports.
using BackwardLowering = std::optional<Primitive> (*)(const BackwardRequest&);
BackwardLowering findBackwardLowering(const NodeContext& forward);

/// A window in oneDNN's terms, where dilation counts the gaps and the end padding covers `ceil_mode`.
struct WindowDims {
    Extents kernel, strides, gaps, padBegin, padEnd;
    explicit WindowDims(const ops::Window& window);
};

/// A convolution's weights, with the groups as an axis of their own if there are several.
Extents groupedWeights(const NodeContext& convolution);

/// Matrices that lie one after another, for each index of `batch`.
Desc matricesDesc(const Extents& batch, const ops::Matrix& matrix);

} // namespace ty::cpu::onednn
