#pragma once

#include "engine/kernels/kernel_table.h"
#include "engine/runtime/backend.h"

namespace ty::cpu::native {

/// Runs nodes on our own kernels. The table is null on a CPU that has no vector code of ours.
std::unique_ptr<Backend> makeBackend(const kernels::KernelTable* table);

} // namespace ty::cpu::native
