#pragma once

#include "engine/analysis/analysis.h"
#include "engine/passes/resize/alternatives.h"

/// A model that was exported for one input size has that size in its constants.
namespace ty {

class FormerFacts;

/// A constant that was made for the old size.
struct BakedSize {
    NodeId node{};            ///< The node that reads it.
    std::optional<int> port;  ///< Empty if the constant is an attribute, or its port is not known.
    bool isRewritten = false; ///< If false, the user must check the constant.
    std::string message;      ///< Without the node's name.
};

/// `after` is `before` with other shapes on its Inputs. Rewrites its target shapes and repeated constants
/// wherever each new size can be traced to an axis. Returns, in graph order, the constants that were
/// rewritten and those that the user must check. With `alternatives`, it also guesses where sizes cannot be
/// traced, and the caller must verify the result by a run.
std::vector<BakedSize> followInputSizes(const Graph& before, Graph& after, const Registry& registry,
                                        Alternatives* alternatives = nullptr);

/// The same, for a caller that has updated its analysis from `before` to `after`. Unless an Input has an open
/// axis or a default, nothing is analysed again above the first constant that must change.
std::vector<BakedSize> followInputSizes(const Graph& before, Graph& after, const Registry& registry,
                                        const FormerFacts& facts);

/// "flatten: its target [1, 512] is now [4, 512]"
std::string describe(const Graph& graph, const BakedSize& baked);

} // namespace ty
