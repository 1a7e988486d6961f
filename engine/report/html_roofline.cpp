#include "engine/core/text.h"
#include "engine/report/html_parts.h"

#include <algorithm>
#include <cmath>
#include <format>

namespace ty::html {
namespace {

/// A logarithmic axis from 10^first to 10^last, mapped to a range of pixels.
struct Decades {
    int first = 0;
    int last = 0;
    double firstPixel = 0;
    double lastPixel = 0;

    void include(double value) {
        first = std::min(first, static_cast<int>(std::floor(std::log10(value))));
        last = std::max(last, static_cast<int>(std::ceil(std::log10(value))));
    }
    double pixelOf(double value) const {
        return std::lerp(firstPixel, lastPixel, (std::log10(value) - first) / (last - first));
    }
};

std::string gridOf(const Decades& across, const Decades& up) {
    std::string grid;
    for (int power = across.first; power <= across.last; ++power)
        grid += std::format(
            R"(<path class="grid" d="M{0:.0f} {1}V{2}"/><text class="muted" x="{0:.0f}" y="{3}" text-anchor="middle">{4:g}</text>)",
            across.pixelOf(std::pow(10, power)), up.firstPixel, up.lastPixel, up.firstPixel + 15,
            std::pow(10, power));
    for (int power = up.first; power <= up.last; ++power)
        grid += std::format(
            R"(<path class="grid" d="M{1} {0:.0f}H{2}"/><text class="muted" x="{3}" y="{0:.0f}" dy="4" text-anchor="end">{4:g}</text>)",
            up.pixelOf(std::pow(10, power)), across.firstPixel, across.lastPixel, across.firstPixel - 6,
            std::pow(10, power) / 1e9);
    return grid +
           std::format(
               R"(<text class="muted" x="{}" y="{}" text-anchor="end">FLOP per byte</text><text class="muted" x="4" y="11">GFLOP/s</text>)",
               across.lastPixel, up.firstPixel + 31);
}

std::string roofsOf(const Ceilings& ceilings, const Decades& across, const Decades& up) {
    const double top = up.pixelOf(ceilings.flopsPerSecond);
    std::string roofs =
        std::format(R"(<text x="{}" y="{:.0f}" text-anchor="end">compute {}</text>)", across.lastPixel,
                    top - 7, formatQuantity(ceilings.flopsPerSecond, "FLOP/s"));
    double legendY = up.firstPixel - 8;
    for (const auto& [level, bytesPerSecond] : ceilings.bandwidths) {
        const double start = std::max(std::pow(10, across.first), std::pow(10, up.first) / bytesPerSecond);
        const bool isSlowest = bytesPerSecond == ceilings.bandwidths.front().bytesPerSecond;
        roofs += std::format(
            R"(<path class="roof{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}H{}"/><text x="{}" y="{}" text-anchor="end">{} {} ({})</text>)",
            isSlowest ? "" : " cache", across.pixelOf(start), up.pixelOf(start * bytesPerSecond),
            across.pixelOf(ceilings.flopsPerSecond / bytesPerSecond), top, across.lastPixel,
            across.lastPixel - 6, legendY, escaped(level), formatQuantity(bytesPerSecond, "B/s"),
            isSlowest ? "solid" : "dashed");
        legendY -= 16;
    }
    return roofs;
}

} // namespace

std::string rooflineOf(const Profile& profile, const Ceilings& ceilings) {
    Decades across{-1, 2, 52, 880};
    Decades up{9, 10, 246, 22};
    up.include(1.5 * ceilings.flopsPerSecond);
    std::vector<std::pair<const StepProfile*, RooflinePoint>> dots;
    for (const StepProfile& step : profile.steps) {
        const std::optional<RooflinePoint> point = rooflinePointOf(ceilings, step);
        if (!point || point->flopsPerSecond <= 0)
            continue;
        across.include(point->flopsPerByte);
        up.include(point->flopsPerSecond);
        dots.emplace_back(&step, *point);
    }
    std::ranges::sort(dots, std::greater(),
                      [](const auto& dot) { return dot.first->share; }); // Small ones on top.
    const std::string circles = join(dots, "\n", [&](const auto& dot) {
        const auto& [step, point] = dot;
        return std::format(
            R"(<circle {} cx="{:.1f}" cy="{:.1f}" r="{:.1f}"><title>{}&#10;{}</title></circle>)",
            nodesAttribute(step->info.nodes), across.pixelOf(point.flopsPerByte),
            up.pixelOf(point.flopsPerSecond), std::max(2.5, 24 * std::sqrt(step->share)),
            escaped(step->info.title()), escaped(describe(ceilings, point)));
    });
    return std::format(R"(<svg role="img" aria-label="Roofline" viewBox="0 0 900 282">{}{}{}</svg>)",
                       gridOf(across, up), roofsOf(ceilings, across, up), circles);
}

} // namespace ty::html
