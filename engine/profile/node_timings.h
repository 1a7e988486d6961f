#pragma once

#include "engine/profile/roofline.h"

namespace ty {

/// A node's share of the profile. The figures cover the steps whose first node it is, including its reorders
/// and the steps of its body.
struct NodeTiming {
    double medianNs = 0;   ///< The sum of the steps' median times, for one run that executes them.
    double backwardNs = 0; ///< The part of `medianNs` that is spent in the backward pass.
    double share = 0;
    double flops = 0;
    std::int64_t heldBytes = 0; ///< The size of the steps' weights and results.

    /// The shortest time that the ceilings allow, divided by the time taken. Empty without ceilings.
    std::optional<double> efficiency;

    std::int64_t reorders = 0;
    bool hasRun = false;
    bool isPortable = false;       ///< Its own work runs on a portable kernel, not on oneDNN.
    bool leads = false;            ///< False for a node that is fused into another's step.
    std::vector<NodeId> primitive; ///< The nodes that share one step with it, itself included.
};

using NodeTimings = std::map<NodeId, NodeTiming>;

/// The timing of a single step.
NodeTiming timingOf(const StepProfile& step, const std::optional<Ceilings>& ceilings);

NodeTimings timingsByNode(const Profile& profile, const Graph& graph,
                          const std::optional<Ceilings>& ceilings);

} // namespace ty
