#pragma once

#include "engine/core/aligned_bytes.h"

#include <cstdint>
#include <span>
#include <vector>

namespace ty::kernels {

/// The two passes that a batch norm is made of, forward and backward, over tensors whose channels come last.
class ChannelColumns {
public:
    /// What one channel's values `a` and `b` are combined with.
    struct Terms {
        float centreOfA = 0;
        float centreOfB = 0;
        float factorOfA = 0;
        float factorOfB = 0;
        float shift = 0;
    };

    ChannelColumns(std::int64_t elements, std::int64_t channels, int threads);

    /// One for each channel, to be set before a pass.
    std::span<Terms> terms() { return terms_; }

    /// Writes each channel's Σ (a − centreOfA), and then each one's Σ (a − centreOfA)(b − centreOfB).
    void sum(const float* a, const float* b, double* sums);

    /// Writes a × factorOfA + (b − centreOfB) × factorOfB + shift.
    void combine(const float* a, const float* b, float* result);

private:
    /// Repeats one of the terms along a line, in the `slot`-th part of `repeated_`.
    const float* repeat(float Terms::* term, int slot);

    /// Calls `work(thread's part, first element, count)` for each part, in whole lines.
    template <class Work>
    void forEachPart(const Work& work) const;

    std::int64_t elements_;
    std::int64_t width_; ///< A line is several rows, so that few channels still fill the vectors.
    int threads_;
    std::vector<Terms> terms_;
    AlignedBytes repeated_;      ///< Four lines of floats. Unaligned, they would halve the speed.
    AlignedBytes partialSums_;   ///< Two lines of floats for each thread.
    std::vector<double> totals_; ///< As many doubles.
};

} // namespace ty::kernels
