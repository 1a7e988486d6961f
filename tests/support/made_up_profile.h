#pragma once

#include "engine/profile/recorder.h"

namespace ty::test {

/// Builds a profile from a few words a step, with times that are made up, so that tests can rely on them.
class MadeUpProfile {
public:
    /// `names` are those of its nodes, separated by "+". It was called once in each of ten runs.
    StepProfile& add(const std::string& kind, const std::string& names, double medianNs = 1000);

    /// With the shares worked out.
    const Profile& profile();

private:
    Profile profile_;
    std::map<std::string, NodeId> ids_;
};

} // namespace ty::test
