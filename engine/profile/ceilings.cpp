#include "engine/profile/ceilings.h"

#include "engine/backends/cpu/device.h"
#include "engine/core/aligned_bytes.h"
#include "engine/core/os/thread_team.h"
#include "engine/core/stopwatch.h"
#include "engine/kernels/kernel_table.h"

#include <algorithm>
#include <cstring>
#include <format>
#include <fstream>

namespace ty {
namespace {

constexpr std::size_t mebibyte = 1 << 20;

constexpr std::int64_t roundsPerTry = 1'000'000;

/// The shortest time of several tries, in each of which all threads do `work` at once.
template <class Work>
double bestSeconds(int threads, int tries, const Work& work) {
    std::int64_t bestNs = std::numeric_limits<std::int64_t>::max();
    wakeHelpers(threads);
    for (int attempt = 0; attempt < tries; ++attempt) {
        const Stopwatch clock;
        forEachTask(threads, threads, [&](std::int64_t share, int) {
            [[maybe_unused]] const volatile float kept = work(static_cast<std::size_t>(share));
        });
        bestNs = std::min(bestNs, clock.elapsedNs());
    }
    return static_cast<double>(bestNs) / 1e9;
}

/// Index 0 is the first level for data, and 2 and 3 are those levels. Zero if Linux does not report the size.
/// sysconf() is avoided because it reports the whole processor's cache, of which a virtual machine has only a
/// part.
std::size_t cacheBytes(int index) {
    std::size_t kibibytes = 0;
    std::ifstream(std::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", index)) >> kibibytes;
    return kibibytes * 1024;
}

/// Bytes per second when reading or when copying, whichever is higher. A copy counts the bytes read and the
/// bytes written.
double bandwidthOver(std::size_t bytes, int threads, const kernels::Probes& probes) {
    constexpr std::size_t granule = 2 * kernels::Probes::sums * kernels::widestVector * sizeof(float);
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
    const double reading = repeated([&](const std::byte* own) {
        return probes.readAll(reinterpret_cast<const float*>(own), share / sizeof(float));
    });
    const double copying = repeated([&](std::byte* own) {
        std::memcpy(own + share / 2, own, share / 2);
        return 0.F;
    });
    return static_cast<double>(share * passes * threads) / std::min(reading, copying);
}

} // namespace

Ceilings measureCeilings(int threads) {
    constexpr double leastGain = 1.15;
    // A cap on the instruction set lowers the ceilings too.
    const kernels::Probes probes = kernels::probes(cpu::vectorLanes());
    const double seconds =
        bestSeconds(threads, 25, [&](std::size_t) { return probes.multiplyAndAdd(0.5F, roundsPerTry); });
    Ceilings ceilings{2.0 * probes.lanes * kernels::Probes::sums * roundsPerTry * threads / seconds};

    const std::size_t level2 = cacheBytes(2) * threads;
    const std::size_t level3 = cacheBytes(3);
    for (const auto& [level, bytes] :
         {std::pair("memory", std::clamp(4 * (level2 + level3), 128 * mebibyte, 1024 * mebibyte)),
          std::pair("L3 cache", std::min(4 * level2, level3 / 2)), std::pair("L2 cache", level2 / 2),
          std::pair("L1 cache", cacheBytes(0) * threads / 2)}) {
        const double bandwidth = bytes > 0 ? bandwidthOver(bytes, threads, probes) : 0;
        if (ceilings.bandwidths.empty() || bandwidth > leastGain * ceilings.bandwidths.back().bytesPerSecond)
            ceilings.bandwidths.push_back({level, bandwidth});
    }
    return ceilings;
}

} // namespace ty
