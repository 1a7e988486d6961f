#include "tests/support/made_up_profile.h"

#include "engine/core/text.h"

namespace ty::test {

StepProfile& MadeUpProfile::add(const std::string& kind, const std::string& names, double medianNs) {
    constexpr std::int64_t runs = 10;
    StepInfo info{.kind = kind, .impl = "jit:avx2", .nodeNames = split(names, '+'), .layouts = "nchw"};
    for (const std::string& name : info.nodeNames)
        info.nodes.push_back(ids_.try_emplace(name, static_cast<NodeId>(ids_.size() + 1)).first->second);
    profile_.timedLatency.count = runs;
    profile_.steps.push_back({info, {runs, runs * medianNs, medianNs, medianNs, 2 * medianNs, runs}});
    return profile_.steps.back();
}

const Profile& MadeUpProfile::profile() {
    double totalNs = 0;
    for (const StepProfile& step : profile_.steps)
        totalNs += step.time.totalNs;
    for (StepProfile& step : profile_.steps)
        step.share = step.time.totalNs / totalNs;
    return profile_;
}

} // namespace ty::test
