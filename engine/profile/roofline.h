#pragma once

#include "engine/profile/recorder.h"

namespace ty {

struct BandwidthCeiling {
    std::string level; ///< "memory", "L3 cache" or "L2 cache".
    double bytesPerSecond = 0;
};

/// The most that a machine was measured to do, with the threads of a run.
struct Ceilings {
    double flopsPerSecond = 0;                ///< Of f32 multiply-adds.
    std::vector<BandwidthCeiling> bandwidths; ///< Slowest first, and never empty.
};

enum class Bound : std::uint8_t {
    Compute,
    Memory,
    Neither, ///< It is far below both ceilings: overhead or a slow kernel sets its time.
};

/// Where a step stands under the ceilings.
struct RooflinePoint {
    double flopsPerByte = 0;
    double flopsPerSecond = 0;
    double bytesPerSecond = 0;

    /// Among the bandwidths, the slowest that it does not outrun: data that came faster was in a cache.
    std::size_t level = 0;

    /// The time that its ceiling allows, over the time that it took.
    double efficiency = 0;
    Bound bound = Bound::Neither;
};

/// The part of a step's FLOPs that counts against the f32 ceiling: less for Winograd, and for narrow types.
double executedFractionOf(const StepInfo& step);

/// Of the compute ceiling, by the steps' median times.
double reachedFractionOf(const Ceilings& ceilings, const Profile& profile);

/// Empty without a time, or without any bytes.
std::optional<RooflinePoint> placeUnder(const Ceilings& ceilings, double flops, double bytes,
                                        double durationNs);
std::optional<RooflinePoint> placeUnder(const Ceilings& ceilings, const StepProfile& step);

/// "compute", "memory" or "neither".
std::string_view nameOf(Bound bound);

/// "Bound by compute: 71% of the 104 GFLOP/s ceiling"
std::string describe(const Ceilings& ceilings, const RooflinePoint& point);

} // namespace ty
