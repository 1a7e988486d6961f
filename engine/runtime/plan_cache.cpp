#include "engine/runtime/plan_cache.h"

namespace ty {

std::shared_ptr<Plan> PlanCache::find(const PlanKey& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end())
        return nullptr;
    uses_.splice(uses_.begin(), uses_, found->second.use);
    return found->second.plan;
}

void PlanCache::add(const PlanKey& key, std::shared_ptr<Plan> plan) {
    const std::size_t bytes = plan->heldBytes() + key.size() * sizeof(std::int64_t);
    const auto entry = entries_.emplace(key, Entry{std::move(plan), bytes}).first;
    entry->second.use = uses_.insert(uses_.begin(), &entry->first);
    for (bytes_ += bytes; bytes_ > limitBytes_; uses_.pop_back()) {
        const auto oldest = entries_.find(*uses_.back());
        bytes_ -= oldest->second.bytes;
        entries_.erase(oldest);
    }
}

} // namespace ty
