#pragma once

#include "engine/core/tensor.h"

namespace ty {

/// The statistics cover the finite values, except where noted. Strings count as their lengths.
struct TensorStatistics {
    std::int64_t count = 0; ///< Includes NaNs and infinities.
    std::int64_t zeros = 0;
    std::int64_t nans = 0;
    std::int64_t infinities = 0;
    double min = 0;
    double max = 0;
    double mean = 0;
    double deviation = 0;

    // The first row-major index of each, or -1.
    std::int64_t largestAt = -1;
    std::int64_t smallestAt = -1;
    std::int64_t firstNanAt = -1;
    std::int64_t firstInfinityAt = -1;

    std::int64_t finiteCount() const { return count - nans - infinities; }
};

/// The tensor must not be a table.
TensorStatistics statisticsOf(const Tensor& tensor);

/// Counts of the finite values in equal bins. There are none if no value is finite.
struct Bins {
    static constexpr std::int64_t maxCount = 64;

    std::vector<std::int64_t> counts;
    double low = 0;
    double high = 0;
    /// If true, each bin spans the same number of integers, and its edges lie halfway between integers.
    bool holdIntegers = false;
};

Bins binsOf(const Tensor& tensor, const TensorStatistics& statistics);

} // namespace ty
