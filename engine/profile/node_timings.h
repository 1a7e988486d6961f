#pragma once

#include "engine/profile/roofline.h"

namespace ty {

/// A node's part in the plan. The figures are of the steps that it leads, its reorders and its body's
/// included.
struct NodeTiming {
    double medianNs = 0;   ///< The steps' medians added up, for one run that takes them.
    double backwardNs = 0; ///< The part of that which goes to gradients.
    double share = 0;
    double flops = 0;
    std::int64_t heldBytes = 0; ///< Of the steps' weights and results.

    /// The time that the ceilings allow, over the time taken. Empty without ceilings.
    std::optional<double> efficiency;

    std::int64_t reorders = 0;
    bool hasRun = false;
    bool isPortable = false;       ///< Its own work runs on a portable kernel, not on oneDNN.
    bool leads = false;            ///< False for a node that is fused into another's step.
    std::vector<NodeId> primitive; ///< The nodes that share one step with it, itself included.
};

using NodeTimings = std::map<NodeId, NodeTiming>;

/// Of one step by itself.
NodeTiming timingOf(const StepProfile& step, const std::optional<Ceilings>& ceilings);

NodeTimings timingsByNode(const Profile& profile, const Graph& graph,
                          const std::optional<Ceilings>& ceilings);

} // namespace ty
