#pragma once

#include "engine/runtime/plan.h"

#include <list>

namespace ty {

/// Identifies a section, and all that its plan depends on.
using PlanKey = std::vector<std::int64_t>;

/// The plans of one context and of its Loops, bounded in bytes. The least recently used go first.
class PlanCache {
public:
    static constexpr std::size_t defaultLimitBytes = std::size_t{64} << 20U;

    explicit PlanCache(std::size_t limitBytes) : limitBytes_(limitBytes) {}

    /// Null if there is none. Allocates nothing.
    std::shared_ptr<Plan> find(const PlanKey& key);
    void add(const PlanKey& key, std::shared_ptr<Plan> plan);

    std::size_t bytes() const { return bytes_; }

private:
    struct Entry {
        std::shared_ptr<Plan> plan;
        std::size_t bytes = 0;
        std::list<const PlanKey*>::iterator use;
    };

    std::size_t limitBytes_;
    std::size_t bytes_ = 0;
    std::map<PlanKey, Entry> entries_;
    std::list<const PlanKey*> uses_; ///< The most recent first.
};

} // namespace ty
