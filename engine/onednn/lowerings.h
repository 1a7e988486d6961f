#pragma once

#include "engine/onednn/layout.h"

namespace ty::onednn {

/// One input of a primitive.
struct Operand {
    int argument = 0; ///< DNNL_ARG_…
    int port = 0;
    /// How to read the port's row-major bytes, when the primitive sees them under other dimensions.
    std::optional<Desc> view;
};

/// A primitive that computes a node. Describing one adds nothing to the plan.
struct Primitive {
    std::string kind;
    dnnl::primitive_desc_base descriptor;
    std::vector<Operand> operands;
};

struct LoweringRequest {
    const NodeContext& node;
    std::vector<Desc> inputs; ///< As their producers leave them.
    dnnl::primitive_attr attributes;
};

/// Empty when oneDNN has no primitive that means exactly what the node does. May throw dnnl::error too.
using Lowering = std::optional<Primitive> (*)(const LoweringRequest&);

/// Null for an operator that always runs on its portable kernel.
Lowering findLowering(const Node& node);

} // namespace ty::onednn
