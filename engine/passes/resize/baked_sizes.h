#pragma once

#include "engine/analysis/analysis.h"
#include "engine/passes/resize/alternatives.h"

/// A model that was exported for one input size has that size in its constants.
namespace ty {

/// A constant that was made for the old size.
struct BakedSize {
    NodeId node{};            ///< The node that reads it.
    std::optional<int> port;  ///< Empty where it is an attribute, or cannot be told.
    bool isRewritten = false; ///< Otherwise a person must look at it.
    std::string message;      ///< Without the node's name.
};

/// `after` is `before` with other shapes on its Inputs. Rewrites the targets and the repeated constants in it
/// wherever each new size can be traced to its axis, and lists those and the other constants, in order.
/// With `alternatives` it also rewrites those that cannot be traced, which the caller must verify by a run.
std::vector<BakedSize> followInputSizes(const Graph& before, Graph& after, const Registry& registry,
                                        Alternatives* alternatives = nullptr);

/// "flatten: its target [1, 512] is now [4, 512]"
std::string describe(const Graph& graph, const BakedSize& baked);

} // namespace ty
