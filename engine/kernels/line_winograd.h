#pragma once

#include "engine/kernels/gemm.h"
#include "engine/kernels/tap_blocks.h"

namespace ty::kernels {

/// A channels-last convolution of stride 1 along one axis, by Winograd's minimal filtering. A stretch of four
/// results takes 6 multiplications for three taps, and 8 for five. Any other filter is cut into pieces of
/// four taps, which take 7 each, and read the transformed inputs of the stretches that follow.
///
/// A line is the results that share their inputs: one row or column, or with a dilation every nth
/// of a segment of it. Segments are short, so that the lines that cross one find it in the cache.
class LineWinograd {
public:
    /// Whether the window is of that kind, and this kernel clearly quicker for it than a direct one.
    static bool isWorthwhile(const TapWindow& window, Size filters);

    /// Its multiplications over those of a direct kernel.
    static double shareOfMultiplications(Size taps);

    LineWinograd(const Processor& processor, const PictureWindow& window, Size filters);

    Size packedSize() const { return points() * depth() * roundedUp(filters_, widestVector); }
    Size scratchSize() const { return paddedChannels() + processor_.threads * threadSize(); }

    /// Transforms and packs weights that are in ONNX's layout into packedSize() floats.
    void pack(const float* weights, float* packed) const;
    void operator()(Rows<const float> input, const float* packed, Rows<float> result,
                    const Epilogue& epilogue, float* scratch) const;

private:
    static constexpr Size mostStretches = 8 * tileHeight;

    /// Where a stretch starts: its line, and its first result along the axis.
    struct Start {
        Size outer;
        Size inner;
        Size position;
    };

    Size points() const { return stretchLength + pieceLength_ - 1; }
    Size pieces() const { return partsOf(axis_.kernel, pieceLength_); }
    Size paddedChannels() const { return roundedUp(channels_, widestVector); }
    Size depth() const { return pieces() * paddedChannels(); }
    Size stretches() const { return outer_ * inner_ * segments_ * axis_.dilation * stretchesOfLine_; }

    // The extra vector of padding keeps a stretch's points from mapping to the same cache set.
    Size inputStride() const {
        const Size lines = partsOf(mostStretches, stretchesOfLine_) + 1;
        return (mostStretches + lines * (pieces() - 1)) * paddedChannels() + widestVector;
    }
    static constexpr Size sumsStride = mostStretches * stripWidth + widestVector;
    Size threadSize() const { return points() * (inputStride() + sumsStride); }

    /// Some stretches, with the first of each one's transformed inputs.
    struct Block {
        Size first = 0;
        Size count = 0;
        std::array<Start, mostStretches> starts{};
        std::array<const float*, mostStretches> transformed{};
    };

    Start startOf(Size stretch) const;
    Size pixelOf(Start start, Size length) const {
        return (start.outer * length + start.position) * inner_ + start.inner;
    }
    Size lengthOf(Start start) const {
        return std::min(partsOf(axis_.output - start.position, axis_.dilation), stretchLength);
    }
    void transformBlock(Block& block, Rows<const float> input, const float* zeros, float* to) const;
    void prefetchPart(const Block& block, Size point, Rows<const float> input, Rows<float> result,
                      const Epilogue& epilogue) const;
    void transform(Start start, Rows<const float> input, const float* zeros, float* to) const;

    Processor processor_;
    SlidingAxis axis_;
    Size outer_; ///< The pixels' other indices, before the axis and after it.
    Size inner_;
    Size channels_;
    Size filters_;
    Size pieceLength_;
    Size segments_;
    Size stretchesOfLine_;
};

} // namespace ty::kernels
