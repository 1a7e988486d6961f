#include "engine/inspect/tensor_statistics.h"

#include "engine/inspect/tensor_elements.h"

#include <cmath>

namespace ty {
namespace {

/// The moments of two chunks can be combined, so one pass over memory is enough.
struct Moments {
    long double count = 0;
    long double sum = 0;
    long double squares = 0; ///< The sum of squared distances from the mean.

    bool areFinite() const { return std::isfinite(sum) && std::isfinite(squares); }

    void add(const Moments& other) {
        if (count > 0) {
            const long double shift = other.sum / other.count - sum / count;
            squares += shift * shift * count * other.count / (count + other.count);
        }
        count += other.count;
        sum += other.sum;
        squares += other.squares;
    }
};

template <class Real>
Moments momentsOf(std::span<const double> numbers) {
    const double* values = numbers.data();
    const std::int64_t count = std::ssize(numbers);
    Real sum = 0;
#pragma omp simd simdlen(8) reduction(+ : sum)
    for (std::int64_t at = 0; at < count; ++at)
        sum += values[at];
    const Real mean = sum / static_cast<Real>(count);
    Real squares = 0;
#pragma omp simd simdlen(8) reduction(+ : squares)
    for (std::int64_t at = 0; at < count; ++at)
        squares += (values[at] - mean) * (values[at] - mean);
    return {static_cast<long double>(count), sum, squares};
}

class StatisticsGatherer {
public:
    void add(std::span<const double> chunk) {
        if (const Moments quick = momentsOf<double>(chunk); quick.areFinite()) {
            moments_.add(quick);
            addRange(chunk, chunk);
        } else if (const std::span<const double> finite = filterFinite(chunk); !finite.empty()) {
            const Moments sifted = momentsOf<double>(finite);
            moments_.add(sifted.areFinite() ? sifted : momentsOf<long double>(finite));
            addRange(finite, chunk);
        }
        found_.count += std::ssize(chunk);
    }

    TensorStatistics finish() {
        if (found_.finiteCount() == 0) {
            found_.min = found_.max = found_.mean = found_.deviation = std::nan("");
        } else {
            found_.mean = static_cast<double>(moments_.sum / moments_.count);
            found_.deviation = static_cast<double>(std::sqrt(moments_.squares / moments_.count));
        }
        return found_;
    }

private:
    /// Returns the finite values, and counts the NaNs and infinities.
    std::span<const double> filterFinite(std::span<const double> chunk) {
        finite_.clear();
        std::int64_t index = found_.count;
        for (const double value : chunk) {
            if (std::isfinite(value))
                finite_.push_back(value);
            else if (std::isnan(value) && found_.nans++ == 0)
                found_.firstNanAt = index;
            else if (std::isinf(value) && found_.infinities++ == 0)
                found_.firstInfinityAt = index;
            ++index;
        }
        return finite_;
    }

    void addRange(std::span<const double> finite, std::span<const double> chunk) {
        const double* values = finite.data();
        double min = HUGE_VAL;
        double max = -HUGE_VAL;
        double zeros = 0; // A double, like the values, so that the loop can be vectorised.
#pragma omp simd simdlen(8) reduction(min : min) reduction(max : max) reduction(+ : zeros)
        for (std::size_t at = 0; at < finite.size(); ++at) {
            const double value = values[at];
            min = value < min ? value : min;
            max = value > max ? value : max;
            zeros += value == 0 ? 1.0 : 0.0;
        }
        found_.zeros += static_cast<std::int64_t>(zeros);
        const auto indexOf = [&](double value) {
            return found_.count + (std::ranges::find(chunk, value) - chunk.begin());
        };
        if (min < found_.min) {
            found_.min = min;
            found_.smallestAt = indexOf(min);
        }
        if (max > found_.max) {
            found_.max = max;
            found_.largestAt = indexOf(max);
        }
    }

    TensorStatistics found_{.min = HUGE_VAL, .max = -HUGE_VAL};
    Moments moments_;
    std::vector<double> finite_;
};

Bins emptyBinsFor(ElementType element, const TensorStatistics& statistics) {
    constexpr double largestWithHalves = 0x1p51;
    if (isFloat(element) || isLowBitFloat(element) ||
        std::max(-statistics.min, statistics.max) > largestWithHalves)
        return {std::vector<std::int64_t>(Bins::maxCount), statistics.min, statistics.max};
    // If some bins spanned two integers and others three, they would show a pattern that is not in the data.
    const double integers = statistics.max - statistics.min + 1;
    const double width = std::ceil(integers / Bins::maxCount);
    const double count = std::ceil(integers / width);
    return {std::vector<std::int64_t>(static_cast<std::size_t>(count)), statistics.min - 0.5,
            statistics.min - 0.5 + width * count, true};
}

} // namespace

TensorStatistics statisticsOf(const Tensor& tensor) {
    StatisticsGatherer gatherer;
    forEachChunk(tensor, 0, 1, tensor.size(),
                 [&](std::span<const double> chunk, std::int64_t) { gatherer.add(chunk); });
    return gatherer.finish();
}

Bins binsOf(const Tensor& tensor, const TensorStatistics& statistics) {
    if (statistics.finiteCount() == 0)
        return {};
    Bins bins = emptyBinsFor(tensor.element(), statistics);
    const std::int64_t last = std::ssize(bins.counts) - 1;
    // Halving keeps the range of f64 values from overflowing.
    const double halfLow = bins.low / 2;
    const double scale = static_cast<double>(last + 1) / (bins.high / 2 - halfLow);
    if (!std::isfinite(scale)) {
        bins.counts[last / 2] = statistics.finiteCount();
        return bins;
    }
    // Neighbouring values often share a bin. Separate tallies keep each increment from waiting for the
    // previous one.
    std::array<std::array<std::int64_t, Bins::maxCount + 1>, 4> tallies{};
    forEachChunk(
        tensor, 0, 1, tensor.size(), [&, halfLow, scale](std::span<const double> chunk, std::int64_t) {
            for (std::size_t at = 0; at < chunk.size(); ++at) {
                if (std::isfinite(chunk[at]))
                    ++tallies[at % tallies.size()][static_cast<int>((chunk[at] / 2 - halfLow) * scale)];
            }
        });
    for (const auto& tally : tallies) {
        for (std::int64_t bin = 0; bin < std::ssize(tally); ++bin)
            bins.counts[std::min(bin, last)] += tally[bin];
    }
    return bins;
}

} // namespace ty
