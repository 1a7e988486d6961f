#pragma once

#include "engine/profile/step_groups.h"

namespace ty {

struct RoleTotals {
    Role role{};
    std::vector<std::size_t> steps; ///< Indices into the profile's steps.
    GroupTotals totals;
};

/// The roles that have steps, in their own order. A step counts whole for the role of its first node,
/// forwards and backwards. Empty if `roles` is.
std::vector<RoleTotals> totalsByRole(const Profile& profile, const NodeRoles& roles);

} // namespace ty
