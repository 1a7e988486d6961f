#pragma once

#include "engine/ir/node_context.h"

/// The sliding window that convolution and pooling share.
namespace ty::ops {

/// The window along one spatial axis, with `auto_pad` and `ceil_mode` resolved.
struct WindowAxis {
    Dim input = 1;
    Dim output = 1;
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
    std::int64_t padBegin = 0;
    std::int64_t padEnd = 0;

    /// The window's extent in the input, including dilation gaps. A tap is one position of the kernel.
    std::int64_t span() const { return (kernel - 1) * dilation + 1; }

    /// Where tap 0 of a window falls in the input; negative in the padding.
    std::int64_t start(std::int64_t position) const { return position * stride - padBegin; }

    /// How far the last window reaches past the input. With `ceil_mode` it can exceed padEnd.
    std::int64_t overhang() const {
        return std::max<std::int64_t>(start(output.size() - 1) + span() - input.size(), 0);
    }

    /// The taps [first, last) of a window that fall in [low, high).
    std::pair<std::int64_t, std::int64_t> tapsWithin(std::int64_t position, std::int64_t low,
                                                     std::int64_t high) const;
};

using Window = std::vector<WindowAxis>;

/// The window of a convolution or of any pooling node over its input 0. Throws Error when it does not fit.
Window windowOf(const NodeContext& context, int weightsPort = 1);

/// The window for this kernel over an input of the spatial sizes `sides`, with the node's strides, padding
/// and dilations.
Window slidingWindow(const NodeContext& context, const Shape& sides, const Integers& kernel);

/// The window of a transposed operator, such as ConvTranspose or MaxUnpool. Input 0 is the window's output,
/// and the node's result is the window's input. The padding is negative where the result extends past the
/// last tap.
Window transposedWindowOf(const NodeContext& context);

/// The output type, whose shape is batch × `channels` × the window's output sizes.
TensorType windowResult(const NodeContext& context, const Window& window, const Dim& channels);

/// `kernel_shape`, `strides`, `auto_pad`, `pads` and `dilations`.
std::vector<AttributeSpec> windowAttributes(const Integers& initialKernel, const Integers& initialStrides);

/// Iterates over a concrete window on one channel, for kernels. Missing spatial axes count as size 1.
class WindowWalk {
public:
    explicit WindowWalk(const Window& window);

    std::int64_t inputSize() const {
        return axes_[0].input.size() * axes_[1].input.size() * axes_[2].input.size();
    }
    std::int64_t outputSize() const {
        return axes_[0].output.size() * axes_[1].output.size() * axes_[2].output.size();
    }
    std::int64_t kernelSize() const { return axes_[0].kernel * axes_[1].kernel * axes_[2].kernel; }

    /// How many taps of a window fall on the input or its declared padding.
    std::int64_t paddedTapCount(std::int64_t output) const;

    /// Calls `visit(inputIndex, tapIndex)` for each tap of a window that falls on the input.
    template <class Visit>
    void forEachTap(std::int64_t output, const Visit& visit) const {
        const auto& [depth, height, width] = axes_;
        const auto [z, y, x] = positionOf(output);
        const auto [firstZ, lastZ] = depth.tapsWithin(z, 0, depth.input.size());
        const auto [firstY, lastY] = height.tapsWithin(y, 0, height.input.size());
        const auto [firstX, lastX] = width.tapsWithin(x, 0, width.input.size());
        for (std::int64_t i = firstZ; i < lastZ; ++i) {
            for (std::int64_t j = firstY; j < lastY; ++j) {
                const std::int64_t row = (depth.start(z) + i * depth.dilation) * height.input.size() +
                                         height.start(y) + j * height.dilation;
                for (std::int64_t k = firstX; k < lastX; ++k)
                    visit(row * width.input.size() + width.start(x) + k * width.dilation,
                          (i * height.kernel + j) * width.kernel + k);
            }
        }
    }

private:
    std::array<std::int64_t, 3> positionOf(std::int64_t output) const;

    std::array<WindowAxis, 3> axes_;
};

} // namespace ty::ops
