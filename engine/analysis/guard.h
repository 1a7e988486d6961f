#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// One thing that must have happened in a run, or to a row.
struct Condition {
    enum class Kind : std::uint8_t {
        Truth,    ///< The predicate `value` was false for port 0, or true for port 1.
        Index,    ///< The predicate was the number of the port.
        Weighted, ///< One of the predicate's choices along its last axis was the number of the port.
        IsLive,   ///< The Merge that gives `value` had a live input.
    };

    /// A predicate that no other Switch can share is named by its Switch, with the port -1.
    Value value;
    int port = 1;
    Kind kind = Kind::Truth;
    int portCount = 2;

    /// How many of the predicate's leading axes count rows. Zero where one choice holds for the whole batch.
    int rowAxes = 0;

    static Condition isLive(NodeId join) { return {{join, 0}, 0, Kind::IsLive}; }

    bool isOfSwitch() const { return kind != Kind::IsLive; }
    bool dividesRows() const { return rowAxes > 0; }

    Condition forPort(int other) const { return {value, other, kind, portCount, rowAxes}; }

    /// The other members follow from the predicate, so they do not tell conditions apart.
    std::weak_ordering operator<=>(const Condition& other) const {
        return std::tuple(isOfSwitch(), value, port) <=>
               std::tuple(other.isOfSwitch(), other.value, other.port);
    }
    bool operator==(const Condition&) const = default;
};

/// The conditions under which a node runs, or a value is live. All must hold; an empty guard always holds.
/// Switches on the same predicate produce the same conditions, so their branches are known to run together.
using Guard = std::set<Condition>;

/// Whether `b` holds in every run in which `a` does.
bool implies(const Guard& a, const Guard& b);

/// One of two conditions that need different ports of the same predicate, if the guard has such.
std::optional<Condition> findContradiction(const Guard& guard);

/// The conditions that all of `guards` share.
Guard commonGuard(const std::vector<Guard>& guards);

/// The guard that holds exactly when at least one of `guards` does. Empty if no single conjunction is found
/// that expresses this.
std::optional<Guard> unionOfGuards(std::vector<Guard> guards);

} // namespace ty
