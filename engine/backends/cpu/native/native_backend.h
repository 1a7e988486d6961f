#pragma once

#include "engine/kernels/kernel_table.h"
#include "engine/runtime/backend.h"

namespace ty::cpu::native {

/// Runs nodes on the native kernels. `table` is null on a CPU that they do not support.
std::unique_ptr<Backend> makeBackend(const kernels::KernelTable* table, bool isLastResort);

} // namespace ty::cpu::native
