#pragma once

#include "engine/profile/recorder.h"

namespace ty {

struct Machine {
    std::string cpu;
    std::string isa;
    std::string onednn;
};

/// A profile with what is needed to judge it.
struct ProfileReport {
    Machine machine;
    std::string backend;
    int threads = 1;
    std::int64_t compileNs = 0;
    std::int64_t warmUpRuns = 0;
    std::int64_t warmUpNs = 0;
    std::size_t peakBytes = 0;
    Profile profile;
    std::string phase;
    std::map<NodeId, std::string> names; ///< Of the nodes.
};

/// The form that docs/commands.md promises to scripts.
std::string toJson(const ProfileReport& report);

} // namespace ty
