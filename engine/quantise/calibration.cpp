#include "engine/quantise/calibration.h"

#include "engine/ops/common/rules.h"
#include "engine/session/lookup.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

    /// Zeros are left out, because every range represents zero exactly.
    void count(std::span<const float> values) {
        const double binsPerUnit = high_ > low_ ? 1 / binWidth() : 0;
        for (const float value : values) {
            const double place = std::clamp((double{value} - low_) * binsPerUnit, 0.0, binCount - 1.0);
            counts_[static_cast<std::size_t>(place)] += value != 0 ? 1 : 0;
        }
    }

    /// The scale and the zero point.
    std::pair<float, int> bestRange() const {
        double low = low_;
        double high = high_;
        for (int round = 0; round < 2; ++round) {
            high = bestEnd(high_, [&](double end) { return errorWithin(low, end); });
            low = bestEnd(low_, [&](double end) { return errorWithin(end, high); });
        }
        constexpr double leastScale = 1e-12;
        const double scale = high == low ? 1 : std::max((high - low) / quantisationSteps, leastScale);
        return {static_cast<float>(scale), static_cast<int>(std::lround(-low / scale))};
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
    std::vector<std::int64_t> counts_ = std::vector<std::int64_t>(binCount);
};

/// The mean at each index of one axis, over several tensors.
class AxisMeans {
public:
    void add(const Tensor& tensor, int axis) {
        const ops::AxisSplit split = ops::splitAtAxis(tensor.extents(), axis);
        const float* next = tensor.values<float>().data();
        sums_.resize(split.length);
        for (std::int64_t outer = 0; outer < split.outer; ++outer) {
            for (double& sum : sums_) {
                sum += std::reduce(next, next + split.inner, 0.0);
                next += split.inner;
            }
        }
        count_ += split.lineCount();
    }

    std::vector<double> means() const {
        std::vector<double> means = sums_;
        for (double& mean : means)
            mean /= static_cast<double>(std::max<std::int64_t>(count_, 1));
        return means;
    }

private:
    std::vector<double> sums_;
    std::int64_t count_ = 0;
};

void widenFeaturePeaks(const Tensor& tensor, std::vector<float>& peaks) {
    const std::span<const float> values = tensor.values<float>();
    peaks.resize(tensor.extents().back());
    for (std::size_t start = 0; start < values.size(); start += peaks.size()) {
        for (std::size_t at = 0; at < peaks.size(); ++at)
            peaks[at] = std::max(peaks[at], std::abs(values[start + at]));
    }
}

/// All that is gathered about one value.
struct ValueStatistics {
    RangeHistogram histogram;
    AxisMeans features;
    AxisMeans channels;
    std::vector<float> peaks;
    TensorType type;
};

} // namespace

CalibratedRanges calibrate(const Graph& graph, const RunSettings& settings, const CalibrationRequest& request,
                           std::span<const NamedInputs> runs, const Progress& progress) {
    std::map<Value, ValueStatistics> gathered;
    const auto measure = [&](const ObservedValue& observed) {
        const Value value = observed.value;
        const bool hasFeatures = request.features.contains(value);
        const bool hasChannels = request.channels.contains(value);
        if (!hasFeatures && !hasChannels && !request.ranges.contains(value))
            return;
        const Tensor tensor = observed.toTensor();
        ValueStatistics& statistics = gathered[value];
        if (!statistics.histogram.widen(tensor.values<float>()))
            fail("{} is not finite for one of the samples, so it has no range", nameOfValue(graph, value));
        statistics.type = tensor.type();
        if (hasChannels)
            statistics.channels.add(tensor, 1);
        if (hasFeatures) {
            statistics.features.add(tensor, tensor.type().rank() - 1);
            widenFeaturePeaks(tensor, statistics.peaks);
        }
    };
    const auto count = [&](const ObservedValue& observed) {
        if (request.ranges.contains(observed.value))
            gathered[observed.value].histogram.count(observed.toTensor().values<float>());
    };
    SampleRunner runner(graph, {.settings = settings, .isUnfused = true});
    const std::size_t total = (request.ranges.empty() ? 1 : 2) * runs.size();
    for (std::size_t at = 0; at < total; ++at) {
        if (progress)
            progress(static_cast<double>(at) / static_cast<double>(total));
        if (at < runs.size())
            runner.run(runs[at], measure);
        else
            runner.run(runs[at - runs.size()], count);
    }
    CalibratedRanges ranges;
    for (const auto& [value, statistics] : gathered) {
        const auto [scale, zero] =
            request.ranges.contains(value) ? statistics.histogram.bestRange() : std::pair{1.F, 0};
        ranges[value] = {
            scale,          zero, statistics.peaks, statistics.features.means(), statistics.channels.means(),
            statistics.type};
    }
    return ranges;
}

} // namespace ty
