#pragma once

#include "engine/backends/cpu/native/native_lowerings.h"

namespace ty::cpu::native {

/// Runs nodes on the native kernels. Its functions are as those of a Backend.
class NativeBackend {
public:
    /// `table` is null on a CPU that they do not support.
    explicit NativeBackend(const kernels::KernelTable* table) : table_(table) {}

    bool lower(Chain chain, PlanBuilder& builder) { return lower(chain, builder, false); }
    /// Also takes the cases that it had left to oneDNN.
    bool lowerAsLastResort(Chain chain, PlanBuilder& builder) { return lower(chain, builder, true); }
    bool addReorder(const Slot& from, const Slot& to, PlanBuilder& builder);

private:
    bool lower(Chain chain, PlanBuilder& builder, bool isLastResort);

    const kernels::KernelTable* table_;
    WeakCache<Tensor> packedWeights_;
};

} // namespace ty::cpu::native
