#pragma once

#include "engine/kernels/post_op.h"

namespace ty::kernels {

/// How a window slides along one spatial axis.
struct SlidingAxis {
    Size input = 1;
    Size output = 1;
    Size kernel = 1;
    Size stride = 1;
    Size pad = 0;      ///< The padding before the input.
    Size dilation = 1; ///< Only TapBlocks and FipGemm take another value.

    /// The distance from the first window's start to the last window's end.
    Size reach() const { return (output - 1) * stride + kernel; }
};

/// The geometry of a 2-D convolution over a batch of pictures. `down` is the height axis, `across` the width.
struct PictureWindow {
    Size pictures = 1;
    Size channels = 1; ///< The number of input channels.
    SlidingAxis down;
    SlidingAxis across;

    Size taps() const { return down.kernel * across.kernel; }
    Size outputPixels() const { return pictures * down.output * across.output; }
};

} // namespace ty::kernels
