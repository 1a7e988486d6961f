#include "engine/quantise/calibration.h"

#include "engine/session/lookup.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

constexpr double quantisationSteps = 255;

/// A histogram of one value, built in two passes: widen() finds the range, and count() then fills the bins.
class RangeHistogram {
public:
    /// Extends the range to cover the values. Returns false if any of them is not finite.
    bool widen(std::span<const float> values) {
        float low = low_;
        float high = high_;
        float poison = 0;
#pragma omp simd reduction(min : low) reduction(max : high) reduction(+ : poison)
        // NOLINTNEXTLINE(modernize-loop-convert): OpenMP needs an index
        for (std::size_t at = 0; at < values.size(); ++at) {
            const float value = values[at];
            low = value < low ? value : low;
            high = value > high ? value : high;
            poison += value * 0;
        }
        low_ = low;
        high_ = high;
        return poison == 0;
    }

    void notePeaks(const Tensor& tensor) {
        const auto width = static_cast<std::size_t>(tensor.extents().empty() ? 1 : tensor.extents().back());
        const std::span<const float> values = tensor.values<float>();
        peaks_.resize(width);
        for (std::size_t start = 0; start < values.size(); start += width) {
            for (std::size_t at = 0; at < width; ++at)
                peaks_[at] = std::max(peaks_[at], std::abs(values[start + at]));
        }
    }

    /// Zeros are left out, because every range represents zero exactly.
    void count(std::span<const float> values) {
        const double binsPerUnit = high_ > low_ ? 1 / binWidth() : 0;
        for (const float value : values) {
            const double place = std::clamp((double{value} - low_) * binsPerUnit, 0.0, binCount - 1.0);
            counts_[static_cast<std::size_t>(place)] += value != 0 ? 1 : 0;
        }
    }

    CalibratedRange bestRange() const {
        double low = low_;
        double high = high_;
        for (int round = 0; round < 2; ++round) {
            high = bestEnd(high_, [&](double end) { return errorWithin(low, end); });
            low = bestEnd(low_, [&](double end) { return errorWithin(end, high); });
        }
        constexpr double leastScale = 1e-12;
        const double scale = high == low ? 1 : std::max((high - low) / quantisationSteps, leastScale);
        return {static_cast<float>(scale), static_cast<int>(std::lround(-low / scale)), peaks_};
    }

private:
    static constexpr std::size_t binCount = 2048;

    double binWidth() const { return (double{high_} - low_) / binCount; }

    template <class ErrorAt>
    static double bestEnd(double extreme, const ErrorAt& errorAt) {
        constexpr int candidates = 64;
        std::pair best{errorAt(extreme), extreme};
        for (int part = candidates - 1; part > 0 && extreme != 0; --part) {
            const double end = extreme * part / candidates;
            if (const double error = errorAt(end); error < best.first)
                best = {error, end};
        }
        return best.second;
    }

    /// The total squared error of clipping and rounding. Rounding has a mean squared error of step² / 12.
    double errorWithin(double low, double high) const {
        const double step = (high - low) / quantisationSteps;
        double total = 0;
        for (std::size_t bin = 0; bin < binCount; ++bin) {
            const double centre = low_ + (static_cast<double>(bin) + 0.5) * binWidth();
            const double clipped = centre - std::clamp(centre, low, high);
            total += static_cast<double>(counts_[bin]) * (clipped * clipped + step * step / 12);
        }
        return total;
    }

    float low_ = 0;
    float high_ = 0;
    std::vector<float> peaks_;
    std::vector<std::int64_t> counts_ = std::vector<std::int64_t>(binCount);
};

} // namespace

CalibratedRanges calibrate(const Graph& graph, const RunSettings& settings, const std::set<Value>& values,
                           std::span<const NamedInputs> runs, const Progress& progress) {
    SampleRunner runner(graph, {.settings = settings, .isUnfused = true});
    std::map<Value, RangeHistogram> histograms;
    for (std::size_t runIndex = 0; runIndex < 2 * runs.size() && !values.empty(); ++runIndex) {
        progress(static_cast<double>(runIndex) / static_cast<double>(2 * runs.size()));
        runner.run(runs[runIndex % runs.size()], [&](const ObservedValue& observed) {
            if (!values.contains(observed.value))
                return;
            const Tensor tensor = observed.toTensor();
            RangeHistogram& histogram = histograms[observed.value];
            if (runIndex >= runs.size())
                return histogram.count(tensor.values<float>());
            histogram.notePeaks(tensor);
            if (!histogram.widen(tensor.values<float>()))
                fail("{} is not finite for one of the samples, so it has no range",
                     nameOfValue(graph, observed.value));
        });
    }
    CalibratedRanges ranges;
    for (const auto& [value, histogram] : histograms)
        ranges.emplace(value, histogram.bestRange());
    return ranges;
}

} // namespace ty
