#pragma once

#include "engine/backends/cpu/onednn/primitive_cache.h"
#include "engine/runtime/plan_builder.h"

namespace ty::cpu::onednn {

/// Slots, each with its DNNL_ARG_… code.
using Arguments = std::vector<std::pair<int, Slot>>;

/// Runs after a primitive, in the same step and on the same buffers.
using FixUp = std::function<void(const KernelBuffers&)>;

/// Attributes with a user-managed scratchpad and strict floating-point math.
dnnl::primitive_attr plainAttributes();

Desc argumentDesc(const dnnl::primitive_desc_base& descriptor, int argument);
Slot constantSlot(const Tensor& tensor, PlanBuilder& builder);

/// The slot's row-major bytes, read as `view` if there is one.
Slot viewed(const Slot& slot, const std::optional<Desc>& view, PlanBuilder& builder);

/// A cache key that, together with the layouts of its arguments, identifies what a primitive computes.
std::string cacheKeyOf(std::span<const NodeContext> chain);

/// The number of threads for the primitive that computes this node.
int threadsOf(const NodeContext& context, const Optimisations& optimisations);

/// Calls `describe`, and returns an empty result if oneDNN rejects the descriptor.
template <class Describe>
auto attempt(const Describe& describe) -> decltype(describe()) {
    try {
        return describe();
    } catch (const dnnl::error& error) {
        if (error.status == dnnl_out_of_memory)
            throw std::bad_alloc();
    }
    return std::nullopt;
}

/// Adds plan steps that run oneDNN primitives, and owns the cache of those primitives.
class PrimitiveSteps {
public:
    PrimitiveCache& cache() { return cache_; }
    const PrimitiveCache& cache() const { return cache_; }

    /// Returns the slot in the wanted layout. A constant is packed immediately; anything else gets a reorder
    /// step.
    Slot arranged(const Slot& slot, const Desc& wanted, PlanBuilder& builder);

    void add(const std::string& kind, const dnnl::primitive_desc_base& descriptor, std::string cacheKey,
             const Arguments& reads, const Arguments& writes, PlanBuilder& builder,
             const std::vector<FixUp>& fixUps = {});

private:
    PrimitiveCache cache_;
};

} // namespace ty::cpu::onednn
