#pragma once

#include "engine/anatomy/roles.h"
#include "engine/profile/roofline.h"

/// Adds steps up by node, operator, role or module. A step has one time, so it counts whole in one group,
/// that of its first node. Forward, backward and update steps never share a group.
namespace ty {

enum class GroupBy : std::uint8_t { Step, Node, Operator, Role, Module };

struct Grouping {
    GroupBy by = GroupBy::Step;
    int depth = 1; ///< How many levels of modules are told apart.
    bool operator==(const Grouping&) const = default;
};

struct StepGroup {
    std::string title;              ///< A backward group's title starts with ∇.
    std::string module;             ///< The module's path, when grouping by module. Empty for the top level.
    std::string_view phase;         ///< The StepInfo::phaseName() of its steps.
    std::vector<std::size_t> steps; ///< Ascending indices into the profile's steps. Never empty.
};

/// Returns the groups in the order of their first steps. A module is a Module, a Loop, or a scope in an
/// imported name such as "/layer1/layer1.0/conv1/Conv". `graph` only supplies operator names, and may lack
/// some of the nodes.
std::vector<StepGroup> groupSteps(const Profile& profile, const Graph& graph, const Grouping& grouping,
                                  const NodeRoles& roles = {});

/// How deep the modules go: 0 if all names are flat.
int moduleDepthOf(const Profile& profile);

/// The FLOPs of one call. Built-in steps have none, so a Loop does not count its body's.
double ownFlopsOf(const StepInfo& step);

/// A group's totals for one run that executes each of its measured steps the average number of times.
struct GroupTotals {
    double sumOfMediansNs = 0; ///< No run need have taken this long, and percentiles cannot be added up.
    double flops = 0;
    double bytes = 0;
    double share = 0;
    std::int64_t calls = 0; ///< The total over all runs.

    /// For each Bound, the fraction of `sumOfMediansNs` spent in steps with that bound. Zero without
    /// ceilings.
    std::array<double, 3> boundFractions{};

    /// The Bound with the largest fraction, if any step has one.
    std::optional<Bound> mainBound() const;
    double fractionOf(Bound bound) const { return boundFractions.at(static_cast<std::size_t>(bound)); }
};

GroupTotals totalsOf(const StepGroup& group, const Profile& profile, const std::optional<Ceilings>& ceilings);

} // namespace ty
