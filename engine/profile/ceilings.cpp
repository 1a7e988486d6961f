#include "engine/profile/ceilings.h"

#include "engine/core/aligned_bytes.h"
#include "engine/core/stopwatch.h"
#include "engine/onednn/backend.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <format>
#include <fstream>
#include <omp.h>

namespace ty {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

/// Enough independent sums to hide the latency of two multiply-add units, and few enough for 16 registers.
constexpr int chains = 12;
constexpr std::int64_t roundsPerTry = 1'000'000;

using Floats4 [[gnu::vector_size(16)]] = float;
using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

template <class Vector>
[[gnu::always_inline]] inline float totalOf(const std::array<Vector, chains>& sums) {
    Vector total{};
#pragma GCC unroll 12
    for (const Vector& sum : sums)
        total += sum;
    float scalar = 0;
    for (std::size_t lane = 0; lane < sizeof(Vector) / sizeof(float); ++lane)
        scalar += total[lane];
    return scalar;
}

template <class Vector>
[[gnu::always_inline]] inline float multiplyAndAdd(float seed) {
    std::array<Vector, chains> sums{};
#pragma GCC unroll 12
    for (int chain = 0; chain < chains; ++chain)
        sums[chain] += seed * static_cast<float>(chain);
    const Vector factor = Vector{} + seed;
    for (std::int64_t round = 0; round < roundsPerTry; ++round) {
#pragma GCC unroll 12
        for (Vector& sum : sums)
            sum = sum * factor + factor;
    }
    return totalOf(sums);
}

template <class Vector>
[[gnu::always_inline]] inline float readAll(const std::byte* data, std::size_t bytes) {
    std::array<Vector, chains> sums{};
    for (std::size_t at = 0; at + sizeof sums <= bytes; at += sizeof sums) {
#pragma GCC unroll 12
        for (int chain = 0; chain < chains; ++chain)
            sums[chain] += reinterpret_cast<const Vector*>(data + at)[chain];
    }
    return totalOf(sums);
}

struct Kernels {
    int lanes;
    float (*compute)(float);
    float (*read)(const std::byte*, std::size_t);
};

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] float computeAvx2(float seed) { return multiplyAndAdd<Floats8>(seed); }
[[gnu::target("avx512f")]] float computeAvx512(float seed) { return multiplyAndAdd<Floats16>(seed); }
[[gnu::target("avx2")]] float readAvx2(const std::byte* data, std::size_t bytes) {
    return readAll<Floats8>(data, bytes);
}
[[gnu::target("avx512f")]] float readAvx512(const std::byte* data, std::size_t bytes) {
    return readAll<Floats16>(data, bytes);
}
#endif

/// As wide as oneDNN's own, which a setting may hold below the machine's.
Kernels widestKernels() {
#ifdef __x86_64__
    const std::string isa = onednn::instructionSet();
    if (isa.starts_with("avx512") || isa.starts_with("avx10"))
        return {16, computeAvx512, readAvx512};
    if (isa.starts_with("avx2"))
        return {8, computeAvx2, readAvx2};
#endif
    return {4, multiplyAndAdd<Floats4>, readAll<Floats4>};
}

/// The shortest of some tries in which every thread does `work` at once.
template <class Work>
double bestSeconds(int threads, int tries, const Work& work) {
    std::int64_t bestNs = std::numeric_limits<std::int64_t>::max();
    for (int attempt = 0; attempt < tries; ++attempt) {
        const Stopwatch clock;
#pragma omp parallel num_threads(threads)
        { [[maybe_unused]] const volatile float kept = work(static_cast<std::size_t>(omp_get_thread_num())); }
        bestNs = std::min(bestNs, clock.elapsedNs());
    }
    return static_cast<double>(bestNs) / 1e9;
}

/// Zero if Linux does not say. sysconf() gives the whole processor's, of which a virtual machine has a part.
std::size_t cacheBytes(int level) {
    std::size_t kibibytes = 0;
    std::ifstream(std::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", level)) >> kibibytes;
    return kibibytes * 1024;
}

/// The better of reading and of copying, which counts each byte read and each written.
double bandwidthOver(std::size_t bytes, int threads, const Kernels& kernels) {
    constexpr std::size_t granule = 2 * chains * sizeof(Floats16);
    const std::size_t share = std::max<std::size_t>(bytes / threads / granule, 1) * granule;
    const std::size_t passes = std::max<std::size_t>(64 * mebibyte / share, 1);
    const AlignedBytes buffer(share * threads);
    const auto repeated = [&](const auto& pass) {
        return bestSeconds(threads, 5, [&](std::size_t thread) {
            float kept = 0;
            for (std::size_t done = 0; done < passes; ++done)
                kept += pass(buffer.data() + thread * share);
            return kept;
        });
    };
    bestSeconds(threads, 1, [&](std::size_t thread) {
        std::memset(buffer.data() + thread * share, 0, share);
        return 0.F;
    });
    const double reading = repeated([&](const std::byte* own) { return kernels.read(own, share); });
    const double copying = repeated([&](std::byte* own) {
        std::memcpy(own + share / 2, own, share / 2);
        return 0.F;
    });
    return static_cast<double>(share * passes * threads) / std::min(reading, copying);
}

} // namespace

Ceilings measureCeilings(int threads) {
    constexpr double leastGain = 1.15;
    const Kernels kernels = widestKernels();
    const double seconds = bestSeconds(threads, 25, [&](std::size_t) { return kernels.compute(0.5F); });
    Ceilings ceilings{2.0 * kernels.lanes * chains * roundsPerTry * threads / seconds};

    const std::size_t level2 = cacheBytes(2) * threads;
    const std::size_t level3 = cacheBytes(3);
    for (const auto& [level, bytes] :
         {std::pair("memory", std::clamp(4 * (level2 + level3), 128 * mebibyte, 1024 * mebibyte)),
          std::pair("L3 cache", std::min(4 * level2, level3 / 2)), std::pair("L2 cache", level2 / 2)}) {
        const double bandwidth = bytes > 0 ? bandwidthOver(bytes, threads, kernels) : 0;
        if (ceilings.bandwidths.empty() || bandwidth > leastGain * ceilings.bandwidths.back().bytesPerSecond)
            ceilings.bandwidths.push_back({level, bandwidth});
    }
    return ceilings;
}

} // namespace ty
