#pragma once

#include "engine/kernels/post_op.h"

namespace ty::kernels {

/// How a window without gaps slides along one side of a picture.
struct Sweep {
    Size input = 1;
    Size output = 1;
    Size kernel = 1;
    Size stride = 1;
    Size pad = 0; ///< Before the input.

    /// From the first window's start to the last one's end.
    Size reach() const { return (output - 1) * stride + kernel; }
};

struct PictureWindow {
    Size pictures = 1;
    Size channels = 1; ///< Of the input.
    Sweep down;
    Sweep across;

    Size taps() const { return down.kernel * across.kernel; }
    Size outputPixels() const { return pictures * down.output * across.output; }
};

} // namespace ty::kernels
