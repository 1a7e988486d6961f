#pragma once

#include "engine/core/os/thread_team.h"
#include "engine/kernels/kernel_table.h"

namespace ty::kernels {

/// The instruction set's kernel table and the thread count that a kernel runs with.
struct Processor {
    const KernelTable* table = nullptr;
    int threads = 1;
};

} // namespace ty::kernels
