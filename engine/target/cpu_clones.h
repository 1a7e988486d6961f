#pragma once

#include <cstdlib>

/// Compiles a function for AVX-512 and AVX2 too; the loader picks one version. What it hands to other threads
/// is compiled only for the baseline instruction set.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define TY_FOR_EACH_CPU [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define TY_FOR_EACH_CPU
#endif
