#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// One thing that must have happened in a run.
struct Condition {
    enum class Kind : std::uint8_t {
        IsFalse, ///< The predicate `value` was false.
        IsTrue,
        IsLive, ///< The Merge that gives `value` had a live input.
    };
    Value value;
    Kind kind = Kind::IsTrue;
    auto operator<=>(const Condition&) const = default;
};

/// The conditions under which a node runs, or a value is live. All must hold; an empty guard always holds.
/// Switches on the same predicate produce the same conditions, so their branches are known to run together.
using Guard = std::set<Condition>;

/// Whether `b` holds in every run in which `a` does.
bool implies(const Guard& a, const Guard& b);

/// A predicate that the guard needs to be both true and false, if there is one.
std::optional<Value> findContradiction(const Guard& guard);

/// The conditions that all of `guards` share.
Guard commonGuard(const std::vector<Guard>& guards);

/// The guard that holds exactly when at least one of `guards` does. Empty if no single conjunction is found
/// that expresses this.
std::optional<Guard> unionOfGuards(std::vector<Guard> guards);

} // namespace ty
