#pragma once

#include "engine/kernels/elementwise.h"

namespace ty::kernels {

/// Reduces what an ElementwiseChain gives along its rows or its columns, a piece at a time, so that the whole
/// of it is never stored. The totals of each matrix follow those of the one before.
class ChainReduction {
public:
    struct Settings {
        Reduction kind{};
        bool isDownColumns = false; ///< It gives a total for each column, and otherwise for each row.
        bool averages = false;
    };

    /// Only the chain's sizes count here, and its result is not used.
    ChainReduction(const ElementwiseChain& chain, Settings settings);

    Size scratchSize() const { return layers_ > 1 ? matrices_ * layers_ * kept_ : 0; }
    void operator()(const ElementwiseChain& chain, float* totals, float* scratch) const;

private:
    static constexpr Size bufferFloats = 4096;

    Settings settings_;
    Size matrices_;
    Size kept_;
    Size reduced_;
    Size keptOfPiece_;
    Size reducedOfPiece_;
    /// The pieces along the reduced axis. Each has totals of its own, which keeps the rounding error small.
    Size layers_;
};

} // namespace ty::kernels
