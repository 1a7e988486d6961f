// Highway compiles this file once for each instruction set, and with it the -inl.h files of this folder,
// which hold the vector code. They are included nowhere else, and each may use those before it.

#include "engine/kernels/kernel_table.h"
#include "engine/kernels/toom_cook.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <tuple>
#include <type_traits>
#include <utility>

// The kernels are tuned for the registers of AVX2 and AVX-512. The baseline gets only the roofline's probes.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1) | HWY_ALL_SVE | HWY_RVV)
#define HWY_TARGET_INCLUDE "engine/kernels/vector/dispatch.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
// clang-format off
#include "engine/kernels/vector/vectors-inl.h"
#include "engine/kernels/vector/probes-inl.h"
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
#include "engine/kernels/vector/lanes-inl.h"
#include "engine/kernels/vector/functions-inl.h"
#include "engine/kernels/vector/post_ops-inl.h"
#include "engine/kernels/vector/copying-inl.h"
#include "engine/kernels/vector/gemm_tiles-inl.h"
#include "engine/kernels/vector/fip_tiles-inl.h"
#include "engine/kernels/vector/depthwise_rows-inl.h"
#include "engine/kernels/vector/listed_taps-inl.h"
#include "engine/kernels/vector/window_rows-inl.h"
#include "engine/kernels/vector/winograd_tiles-inl.h"
#include "engine/kernels/vector/winograd_maps-inl.h"
#include "engine/kernels/vector/cells-inl.h"
#include "engine/kernels/vector/row_totals-inl.h"
#include "engine/kernels/vector/pixels-inl.h"
#include "engine/kernels/vector/filter_gradients-inl.h"
#include "engine/kernels/vector/block_tiles-inl.h"
#include "engine/kernels/vector/cache_rows-inl.h"
#include "engine/kernels/vector/half_strips-inl.h"
#endif
// clang-format on

namespace ty::kernels::HWY_NAMESPACE {

const KernelTable* tableOfTarget() {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
    static constexpr KernelTable table{.name = HWY_TARGET == HWY_AVX3 ? "avx512" : "avx2",
                                       .lanes = lanes,
                                       .packStrip = packStrip,
                                       .multiply = multiply,
                                       .measureRows = measureRows,
                                       .balancePanel = balancePanel,
                                       .packFipRows = packFipRows,
                                       .multiplyFip = multiplyFip,
                                       .apply = apply,
                                       .copy = copy,
                                       .convolveRows = convolveRows,
                                       .weighTaps = weighTaps,
                                       .poolTaps = poolTaps,
                                       .addToLargestTaps = addToLargestTaps,
                                       .pickLargest = pickLargest,
                                       .reversePooledNorm = reversePooledNorm,
                                       .transformInput = transformInput,
                                       .transformOutput = transformOutput,
                                       .packFilters = packFilters,
                                       .transformGradient = transformGradient,
                                       .transformFilterGradient = transformFilterGradient,
                                       .transformStretchInput = transformStretchInput,
                                       .transformStretchOutput = transformStretchOutput,
                                       .advanceCell = advanceCell,
                                       .reverseCell = reverseCell,
                                       .softmax = softmax,
                                       .exponentiate = exponentiate,
                                       .normalise = normalise,
                                       .reverseNorm = reverseNorm,
                                       .reduceRows = reduceRows,
                                       .reduceColumns = reduceColumns,
                                       .sumSquaredDistances = sumSquaredDistances,
                                       .standardise = standardise,
                                       .blend = blend,
                                       .addTapSums = addTapSums,
                                       .roundToBytes = roundToBytes,
                                       .multiplyBlocks = multiplyBlocks,
                                       .dotRows = dotRows,
                                       .weighRows = weighRows,
                                       .widenStrip = widenStrip,
                                       .multiplyHalves = multiplyHalves};
    return &table;
#else
    return nullptr;
#endif
}

} // namespace ty::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ty::kernels {
namespace {

HWY_EXPORT(tableOfTarget);
HWY_EXPORT(probesOfTarget);

/// Only the first call has an effect, because a process caps its instruction set only once.
void limitTargets(int widestLanes) {
    static const bool isLimited = [widestLanes] {
        hwy::DisableTargets((widestLanes < 16 ? HWY_AVX3 : 0) | (widestLanes < 8 ? HWY_AVX2 : 0));
        return true;
    }();
    std::ignore = isLimited;
}

} // namespace

const KernelTable* kernelTable(int widestLanes) {
    limitTargets(widestLanes);
    return HWY_DYNAMIC_DISPATCH(tableOfTarget)();
}

Probes probes(int widestLanes) {
    limitTargets(widestLanes);
    return HWY_DYNAMIC_DISPATCH(probesOfTarget)();
}

} // namespace ty::kernels
#endif
