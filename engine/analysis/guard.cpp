#include "engine/analysis/guard.h"

#include <algorithm>

namespace ty {
namespace {

/// Replaces one pair "G and p", "G and not p" with G. Returns whether it found one.
bool joinComplementaryPair(std::vector<Guard>& guards) {
    for (Guard& guard : guards) {
        for (const Condition& condition : guard) {
            if (condition.kind != Condition::Kind::IsTrue)
                continue;
            Guard shared = guard;
            shared.erase(condition);
            Guard opposite = shared;
            opposite.insert({condition.value, Condition::Kind::IsFalse});
            if (const auto partner = std::ranges::find(guards, opposite); partner != guards.end()) {
                guard = std::move(shared);
                guards.erase(partner);
                return true;
            }
        }
    }
    return false;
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
    while (joinComplementaryPair(guards)) {}
    return guards.size() == 1 ? std::optional(guards.front()) : std::nullopt;
}

} // namespace ty
