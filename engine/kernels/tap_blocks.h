#pragma once

#include "engine/kernels/parallel.h"

#include <vector>

namespace ty::kernels {

/// A window of any stride, dilation and padding over channels-last pictures. A signal is a picture of one
/// row.
struct TapWindow {
    PictureWindow sizes;
    Size inputStride = 0;      ///< The floats from one input pixel to the next.
    bool isTransposed = false; ///< Then the strides and the padding are the result's, and not the input's.
};

/// Divides a window's results into blocks, and lists the input pixel that each tap of each result reads. So
/// kernels read the input in place, and need no case for the padding.
///
/// A transposed window has a phase for each remainder of a position by the stride. The results of one phase
/// use the same few taps, which form an ordinary window. Any other window has one phase.
class TapBlocks {
public:
    struct AxisPhase {
        SlidingAxis axis;
        Size firstTap = 0;
        Size tapStep = 1;
        Size firstResult = 0;
    };

    /// Its taps depend on neither the input's size nor the padding, so packed weights may follow their order.
    struct Phase {
        AxisPhase down;
        AxisPhase across;
        Size tapsBefore = 0; ///< Those of all earlier phases.

        Size taps() const { return down.axis.kernel * across.axis.kernel; }
    };

    /// Results of one phase, which are resultStep() pixels apart. It may have none.
    struct Block {
        const Phase* phase = nullptr;
        Size firstResult = 0;
        TapSources sources;
    };

    /// Whether the lists for this window are of a reasonable length.
    static bool suits(const TapWindow& window);

    /// The caller makes `tasksEach` tasks of each block.
    TapBlocks(const TapWindow& window, int threads, Size tasksEach = 1);

    const std::vector<Phase>& phases() const { return phases_; }
    Size count() const { return runs_ * parts_ * std::ssize(phases_); }
    Size height() const { return height_; }
    Size resultStep() const { return window_.isTransposed ? window_.sizes.across.stride : 1; }

    /// Where one of a phase's taps is in the whole kernel, in row-major order.
    Size placeOf(const Phase& phase, Size tap) const;

    /// The scratch starts with the pixel that stands for the padding, and then has a list for each thread.
    Size scratchSize() const { return paddingSize() + threads_ * listSize(); }
    void fillPadding(float value, float* scratch) const;

    /// The block stays valid until this thread lists another.
    Block list(Size index, const float* input, float* scratch, int thread) const;

private:
    Size paddingSize() const { return roundedUp(window_.sizes.channels, widestVector); }
    Size listSize() const {
        constexpr Size floatsInPointer = 2;
        static_assert(sizeof(void*) <= floatsInPointer * sizeof(float));
        return roundedUp(window_.sizes.taps() * height_ * floatsInPointer, widestVector);
    }

    TapWindow window_;
    int threads_;
    std::vector<Phase> phases_;
    /// A run is all of a phase's results that are evenly spaced: a row if there are several phases.
    Size runs_ = 1;
    Size runLength_;
    Size parts_;  ///< The number of blocks in a run.
    Size height_; ///< The most results in a block.
};

} // namespace ty::kernels
