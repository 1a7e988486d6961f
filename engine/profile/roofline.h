#pragma once

#include "engine/profile/recorder.h"

namespace ty {

struct BandwidthCeiling {
    std::string level; ///< "memory", or "L3 cache" to "L1 cache".
    double bytesPerSecond = 0;
};

/// A machine's measured peak compute rate and bandwidths, at a run's thread count.
struct Ceilings {
    double flopsPerSecond = 0;                ///< Measured with f32 multiply-adds.
    std::vector<BandwidthCeiling> bandwidths; ///< Slowest first, and never empty.
};

enum class Bound : std::uint8_t {
    Compute,
    Memory,
    Neither, ///< It is far below both ceilings: overhead or a slow kernel sets its time.
};

/// A step's position on the roofline chart.
struct RooflinePoint {
    double flopsPerByte = 0;
    double flopsPerSecond = 0;
    double bytesPerSecond = 0;

    /// The index of the slowest bandwidth that the step does not exceed. Data that arrived faster than a
    /// level allows must have come from a faster cache.
    std::size_t level = 0;

    /// The shortest time that its ceiling allows, divided by the time that it took.
    double efficiency = 0;
    Bound bound = Bound::Neither;
};

/// The fraction of a step's FLOPs that counts against the f32 ceiling. It is below 1 for Winograd and for
/// low-precision layers.
double executedFractionOf(const StepInfo& step);

/// The fraction of the compute ceiling that the profile reaches, judged by the steps' median times.
double reachedFractionOf(const Ceilings& ceilings, const Profile& profile);

/// Empty without a time, or without any bytes.
std::optional<RooflinePoint> rooflinePointOf(const Ceilings& ceilings, double flops, double bytes,
                                             double durationNs);
std::optional<RooflinePoint> rooflinePointOf(const Ceilings& ceilings, const StepProfile& step);

/// "compute", "memory" or "neither".
std::string_view nameOf(Bound bound);

/// "Bound by compute: 71% of the 104 GFLOP/s ceiling"
std::string describe(const Ceilings& ceilings, const RooflinePoint& point);

} // namespace ty
