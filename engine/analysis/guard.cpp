#include "engine/analysis/guard.h"

#include <algorithm>

namespace ty {
namespace {

/// Removes from `guards` one that differs from `guard` only in the outcome of one predicate, and returns
/// `guard`'s condition on that predicate.
std::optional<Condition> takeComplement(std::multiset<Guard>& guards, Guard guard) {
    for (const Condition& condition : Guard(guard)) {
        if (condition.kind == Condition::Kind::IsLive)
            continue;
        const Condition opposite{condition.value, condition.kind == Condition::Kind::IsTrue
                                                      ? Condition::Kind::IsFalse
                                                      : Condition::Kind::IsTrue};
        guard.erase(condition);
        const bool isAdded = guard.insert(opposite).second;
        if (const auto partner = guards.find(guard); isAdded && partner != guards.end()) {
            guards.erase(partner);
            return condition;
        }
        if (isAdded)
            guard.erase(opposite);
        guard.insert(condition);
    }
    return std::nullopt;
}

} // namespace

bool implies(const Guard& a, const Guard& b) { return std::ranges::includes(a, b); }

std::optional<Value> findContradiction(const Guard& guard) {
    for (const Condition& condition : guard) {
        if (condition.kind == Condition::Kind::IsFalse &&
            guard.contains({condition.value, Condition::Kind::IsTrue}))
            return condition.value;
    }
    return std::nullopt;
}

Guard commonGuard(const std::vector<Guard>& guards) {
    Guard common = guards.empty() ? Guard() : guards.front();
    for (const Guard& guard : guards)
        std::erase_if(common, [&](const Condition& condition) { return !guard.contains(condition); });
    return common;
}

std::optional<Guard> unionOfGuards(std::vector<Guard> guards) {
    // "G and p" with "G and not p" is G, which may then have a partner of its own.
    std::multiset<Guard> joined;
    for (Guard& guard : guards) {
        while (const std::optional<Condition> condition = takeComplement(joined, guard))
            guard.erase(*condition);
        joined.insert(std::move(guard));
    }
    return joined.size() == 1 ? std::optional(*joined.begin()) : std::nullopt;
}

} // namespace ty
