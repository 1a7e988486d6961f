#pragma once

#include "engine/anatomy/roles.h"
#include "engine/profile/machine.h"
#include "engine/profile/roofline.h"
#include "engine/runtime/plan_memory.h"

namespace ty {

/// The settings with which a plan was compiled, and the machine that it ran on.
struct RunConditions {
    Machine machine;
    std::string backend;
    std::string phase;
    int threads = 1;
    std::int64_t compileNs = 0;
    std::int64_t warmUpRuns = 0;
    std::int64_t warmUpNs = 0;
    PlanMemory memory;
    Texts without; ///< The optimisations that were switched off.
    std::string precision = "f32";
    bool isPrecisionEmulated = false;

    /// The processor, its instruction set, the threads, oneDNN's version, and what was switched off.
    std::string describeMachine() const;

    /// Empty unless the precision is emulated.
    std::string precisionWarning() const;
};

/// A profile with what is needed to judge it.
struct ProfileReport {
    RunConditions conditions;
    Profile profile;
    std::map<NodeId, std::string> names; ///< The names of the nodes.
    std::optional<Ceilings> ceilings;
    NodeRoles roles;
};

} // namespace ty
