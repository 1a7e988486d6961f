#include "engine/profile/roofline.h"

#include "engine/core/text.h"
#include "engine/kernels/line_winograd.h"

#include <algorithm>
#include <format>

namespace ty {

double executedFractionOf(const StepInfo& step) {
    // The ceiling is measured in f32. One instruction does 2 times as many multiplications in bf16 and 4
    // times as many in int8, and AMX does 8 times that.
    const auto uses = [&](std::string_view word) { return step.impl.find(word) != std::string::npos; };
    const bool isLayer = (step.kind == "convolution" || step.kind == "matmul") && !step.isPortable();
    if (isLayer && (step.element == "u8" || step.element == "bf16"))
        return (step.element == "u8" ? 0.25 : 0.5) / (uses("amx") ? 8 : 1);
    if (step.impl.starts_with("own:blocks"))
        return uses("vnni") ? 0.25 : 0.5;
    if (constexpr std::string_view line = "own:winograd_line_"; step.impl.starts_with(line)) {
        const std::string taps = split(step.impl.substr(line.size()) + ":", ':').front();
        return kernels::LineWinograd::shareOfMultiplications(std::max(parseNumber<int>(taps).value_or(1), 1));
    }
    if (uses("_fip:"))
        return 3.0 / 4;
    if (step.impl.starts_with("own:winograd_2x2"))
        return 16.0 / 36;
    return step.impl.starts_with("own:winograd_4x4") ? 36.0 / 144 : 1;
}

double reachedFractionOf(const Ceilings& ceilings, const Profile& profile) {
    double flops = 0;
    double durationNs = 0;
    for (const auto& [info, time, share] : profile.steps) {
        flops += info.flops * executedFractionOf(info) * static_cast<double>(time.count);
        durationNs += time.medianNs * static_cast<double>(time.count);
    }
    return durationNs > 0 ? flops / durationNs * 1e9 / ceilings.flopsPerSecond : 0;
}

std::optional<RooflinePoint> rooflinePointOf(const Ceilings& ceilings, double flops, double bytes,
                                             double durationNs) {
    constexpr double leastBoundEfficiency = 0.2;
    constexpr double ceilingDoubt =
        1.2; // A step that is so little faster than a level was measured is at that level.
    if (durationNs <= 0 || bytes <= 0)
        return std::nullopt;
    RooflinePoint point{flops / bytes, flops / durationNs * 1e9, bytes / durationNs * 1e9};
    while (point.level + 1 < ceilings.bandwidths.size() &&
           point.bytesPerSecond > ceilingDoubt * ceilings.bandwidths[point.level].bytesPerSecond)
        ++point.level;
    const double ofCompute = point.flopsPerSecond / ceilings.flopsPerSecond;
    const double ofBandwidth =
        std::min(point.bytesPerSecond / ceilings.bandwidths.at(point.level).bytesPerSecond, 1.0);
    point.efficiency = std::max(ofCompute, ofBandwidth);
    if (point.efficiency >= leastBoundEfficiency)
        point.bound = ofCompute >= ofBandwidth ? Bound::Compute : Bound::Memory;
    return point;
}

std::optional<RooflinePoint> rooflinePointOf(const Ceilings& ceilings, const StepProfile& step) {
    // A Loop's own step only carries values between iterations, so its body's FLOPs do not count for it.
    return rooflinePointOf(
        ceilings, step.info.impl == builtInImpl ? 0 : step.info.flops * executedFractionOf(step.info),
        static_cast<double>(step.info.bytes), step.time.medianNs);
}

std::string_view nameOf(Bound bound) {
    constexpr std::array<std::string_view, 3> names{"compute", "memory", "neither"};
    return names.at(static_cast<std::size_t>(bound));
}

std::string describe(const Ceilings& ceilings, const RooflinePoint& point) {
    const double percent = 100 * point.efficiency;
    const BandwidthCeiling& bandwidth = ceilings.bandwidths.at(point.level);
    if (point.bound == Bound::Compute)
        return std::format("Bound by compute: {:.0f}% of the {} ceiling", percent,
                           formatQuantity(ceilings.flopsPerSecond, "FLOP/s"));
    if (point.bound == Bound::Memory)
        return std::format("Bound by memory: {:.0f}% of the {} that {} gives", percent,
                           formatQuantity(bandwidth.bytesPerSecond, "B/s"), bandwidth.level);
    return std::format("Bound by neither: at {:.0f}% of its ceiling, overhead or the kernel sets its time",
                       percent);
}

} // namespace ty
