#include "engine/analysis/guard.h"

#include <algorithm>

namespace ty {
namespace {

/// If `guards` hold what `guard` would be with each other port of one predicate, removes those and returns
/// `guard`'s condition on that predicate.
std::optional<Condition> takeComplement(std::multiset<Guard>& guards, const Guard& guard) {
    Guard changed = guard;
    for (const Condition& condition : guard) {
        if (!condition.isOfSwitch())
            continue;
        changed.erase(condition);
        std::vector<std::multiset<Guard>::iterator> partners;
        for (int step = 1; step < condition.portCount && std::ssize(partners) == step - 1; ++step) {
            const auto [other, isAdded] =
                changed.insert(condition.forPort((condition.port + step) % condition.portCount));
            if (!isAdded)
                break;
            if (const auto partner = guards.find(changed); partner != guards.end())
                partners.push_back(partner);
            changed.erase(other);
        }
        if (std::ssize(partners) == condition.portCount - 1) {
            for (const auto partner : partners)
                guards.erase(partner);
            return condition;
        }
        changed.insert(condition);
    }
    return std::nullopt;
}

} // namespace

bool implies(const Guard& a, const Guard& b) { return std::ranges::includes(a, b); }

std::optional<Condition> findContradiction(const Guard& guard) {
    const auto found = std::ranges::adjacent_find(guard, [](const Condition& a, const Condition& b) {
        return a.isOfSwitch() && b.isOfSwitch() && a.value == b.value;
    });
    return found == guard.end() ? std::nullopt : std::optional(*found);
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
