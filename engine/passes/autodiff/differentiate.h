#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// The number that is differentiated. A loss is a value with one element, and so its own sum.
struct Objective {
    Value value;
    Integers element; ///< An index for each axis, or one that counts through all. Empty means the sum.
    bool takesLargest = false; ///< In place of those, whichever element is largest in each run.

    bool isSum() const { return element.empty() && !takesLargest; }
    bool operator==(const Objective&) const = default;
};

struct GradientRequest {
    Objective objective;
    std::vector<Source> sources; ///< The values and weights whose gradients are wanted.

    /// Whether a gradient that did not flow in a run is zeros. Otherwise it is dead, which costs no time.
    bool fillsWithZeros = true;
};

/// What a node of the backward pass holds, for someone who steps through it.
struct GradientMark {
    enum class Kind : std::uint8_t {
        Seed, ///< The delta that the objective starts with.
        Part, ///< What `node` hands back through its input `port`.
        Sum,  ///< Of the parts from all readers of its output `port`.
    };
    Kind kind = Kind::Part;
    NodeId node{};
    int port = 0;
};

/// By the node whose only output is that delta.
using GradientTrail = std::map<NodeId, GradientMark>;

/// Adds the backward pass, and returns a value for each source. The graph has no Modules and no errors, and
/// is in `phase` already. Throws Error, naming the node, where a gradient cannot flow.
std::vector<Value> differentiate(Graph& graph, const Registry& registry, const GradientRequest& request,
                                 Phase phase, GradientTrail* trail = nullptr);

/// Says so if the objective is the sum of a Softmax, whose gradient is zero. Otherwise empty.
std::string constantObjectiveWarning(const Graph& graph, const Registry& registry,
                                     const Objective& objective);

} // namespace ty
