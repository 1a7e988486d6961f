#include "engine/profile/role_totals.h"

namespace ty {

std::vector<RoleTotals> totalsByRole(const Profile& profile, const NodeRoles& roles) {
    std::map<Role, std::vector<std::size_t>> stepsByRole;
    for (std::size_t step = 0; !roles.empty() && step < profile.steps.size(); ++step)
        stepsByRole[roleOf(roles, profile.steps[step].info.nodes.front())].push_back(step);
    std::vector<RoleTotals> totals;
    totals.reserve(stepsByRole.size());
    for (const auto& [role, steps] : stepsByRole)
        totals.push_back({role, steps, totalsOf({.steps = steps}, profile, std::nullopt)});
    return totals;
}

} // namespace ty
