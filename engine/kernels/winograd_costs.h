#pragma once

#include "engine/kernels/kernel_table.h"

#include <algorithm>

namespace ty::kernels {

/// The model that chooses between direct and Winograd convolutions. A cost is in multiply-adds of a Gemm.
class ConvolutionCosts {
public:
    ConvolutionCosts(Size channels, Size filters, bool packsEachRun = false)
        : packing_(packsEachRun ? fetchingAWeight : 0),
          weights_(static_cast<double>(channels * roundedUp(filters, widestVector))),
          values_(static_cast<double>(roundedUp(channels, widestVector) + roundedUp(filters, widestVector))) {
    }

    double direct(Size taps, Size pixels) const { return directMultiplyAdd * products(taps, pixels); }

    /// Each of a tile's points is multiplied by `matricesEach` matrices.
    double winograd(Size points, Size tiles, Size matricesEach = 1) const {
        if (static_cast<double>(points * matricesEach) * weights_ > mostWeights)
            return std::numeric_limits<double>::infinity();
        return products(points * matricesEach, tiles) +
               static_cast<double>(points * tiles) * values_ * transformingAValue;
    }

    /// More points take more memory and lose more digits, so they must be clearly quicker.
    static bool isWorthMorePoints(double cost, double costWithFewer) { return cost < 0.85 * costWithFewer; }

private:
    static constexpr double fetchingAWeight = 26;
    static constexpr double transformingAValue = 12;
    static constexpr double directMultiplyAdd = 1.2;
    static constexpr double mostWeights = 5e6; ///< More cost too much memory for the gain.

    double products(Size matrices, Size rows) const {
        return static_cast<double>(matrices) * weights_ *
               (std::max(static_cast<double>(rows) + 2, fetchingAWeight) + packing_);
    }

    double packing_;
    double weights_;
    double values_;
};

} // namespace ty::kernels
