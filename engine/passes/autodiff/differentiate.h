#pragma once

#include "engine/analysis/analysis.h"

namespace ty {

/// The number that is differentiated. A loss is a value with one element, and so its own sum.
struct Objective {
    Value value;
    /// One index for each axis, or a single flat index. Empty means the sum of all elements.
    Integers element;
    /// Overrides `element`: the objective is whichever element is largest in each run.
    bool takesLargest = false;

    bool isSum() const { return element.empty() && !takesLargest; }
    bool operator==(const Objective&) const = default;
};

struct GradientRequest {
    Objective objective;
    std::vector<Source> sources; ///< The values and weights whose gradients are wanted.

    /// Whether a gradient that did not flow in a run is zeros. Otherwise it is dead, which costs no time.
    bool fillsWithZeros = true;
};

/// Says which gradient a node of the backward pass computes, so that the debugger can step through it.
struct GradientMark {
    enum class Kind : std::uint8_t {
        Seed, ///< The initial gradient of the objective.
        Part, ///< The gradient that `node` passes back through its input `port`.
        Sum,  ///< The sum of the parts from all readers of `node`'s output `port`.
    };
    Kind kind = Kind::Part;
    NodeId node{};
    int port = 0;
};

/// The key is the node whose only output is the marked gradient.
using GradientTrail = std::map<NodeId, GradientMark>;

/// Adds the backward pass, and returns a value for each source. The graph has no Modules and no errors, and
/// is in `phase` already. Throws Error, naming the node, where a gradient cannot flow. For a source inside a
/// Loop the value is inside a Loop too, where an Output gives the gradient in the last iteration.
std::vector<Value> differentiate(Graph& graph, const Registry& registry, const GradientRequest& request,
                                 Phase phase, GradientTrail* trail = nullptr);

/// Returns a warning if the objective is the sum of a Softmax, whose gradient is zero. Otherwise it is empty.
std::string constantObjectiveWarning(const Graph& graph, const Registry& registry,
                                     const Objective& objective);

} // namespace ty
