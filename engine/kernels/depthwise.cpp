#include "engine/kernels/depthwise.h"

namespace ty::kernels {
namespace {

constexpr Size tallestKernel = 7;

} // namespace

bool DepthwiseConvolution::suits(const PictureWindow& window) {
    const SlidingAxis& across = window.across;
    return window.down.kernel <= tallestKernel && across.stride <= 2 &&
           (across.kernel == 3 || across.kernel == 5 || across.kernel == 7);
}

DepthwiseConvolution::DepthwiseConvolution(const Processor& processor, const PictureWindow& window,
                                           const std::optional<PackedShape>& expansion)
    : processor_(processor), window_(window), expansion_(expansion), ringRows_(window.down.kernel) {
    SlidingAxis whole = window.across;
    whole.output = roundedUp(whole.output, depthwiseGroup);
    paddedWidth_ = std::max(whole.reach(), whole.pad + whole.input);
    stagedRows_ = expansion && whole.input < 4 * tileHeight ? 9 * tileHeight / whole.input : 0;

    // Adjacent bands both compute the input rows that they share, so there are only as many bands as it takes
    // to balance the threads.
    const Size strips = partsOf(window.channels, stripWidth);
    const Size wanted = partsOf(processor.threads, window.pictures);
    const bool isTall = window.down.output * window.down.stride >= 8 * window.down.kernel * wanted;
    bands_ = isTall || strips < 2 * wanted ? std::min(wanted, window.down.output) : 1;
}

void DepthwiseConvolution::pack(const float* weights, float* packed) const {
    const Size taps = window_.taps();
    std::fill_n(packed, packedSize(), 0.0F);
    for (Size first = 0; first < window_.channels; first += stripWidth) {
        const Size width = std::min(window_.channels - first, stripWidth);
        processor_.table->copy({weights + first * taps, 1, taps},
                               {packed + first * taps, roundedUp(width, widestVector)}, taps, width);
    }
}

void DepthwiseConvolution::convolve(const Part& part, Rows<const float> input, const Layer& expansion,
                                    const Layer& depthwise, float* result, float* ring) const {
    const auto& [pictures, channels, down, across] = window_;
    const KernelTable& table = *processor_.table;
    const Size column = part.strip * stripWidth;
    const Size width = std::min(channels - column, stripWidth);
    const Size step = roundedUp(width, widestVector);

    // The row after the ring stays zero, as do the ring's margins.
    const Rows<float> rows{ring, paddedWidth_ * step};
    for (Size row = 0; row < ringRows_ && width == step; ++row) {
        std::fill(rows.at(row), rows.at(row, across.pad * step), 0.0F);
        std::fill(rows.at(row, (across.pad + across.input) * step), rows.at(row + 1), 0.0F);
    }
    std::fill(rows.at(width == step ? ringRows_ : 0), rows.at(ringRows_ + 1), 0.0F);

    const Size endRow = std::min((part.end - 1) * down.stride - down.pad + down.kernel, down.input);
    const Rows<float> staged{rows.at(ringRows_ + 1), step};
    Size firstStaged = -stagedRows_;
    const auto fetch = [&](Size y) {
        const Size pixel = (part.picture * down.input + y) * across.input;
        const Rows<float> target{rows.at(y % ringRows_, across.pad * step), step};
        if (!expansion_)
            return table.copy({input.at(pixel, column), input.stride, 1}, target, across.input, width);
        const auto expand = [&](Size count, Rows<float> into, bool prefetchesNext) {
            expansion_->multiplyStrip(input.from(pixel), count * across.input, expansion.packed, part.strip,
                                      into, expansion.epilogue.from(pixel, column), prefetchesNext);
        };
        if (stagedRows_ == 0)
            return expand(1, target, y + 1 == endRow);
        if (y >= firstStaged + stagedRows_) {
            firstStaged = y;
            expand(std::min(stagedRows_, endRow - y), staged, true);
        }
        table.copy({staged.at((y - firstStaged) * across.input), step, 1}, target, across.input, width);
    };

    Size unfetched = 0;
    for (Size row = part.first; row < part.end; ++row) {
        std::array<const float*, tallestKernel> inputs{};
        for (Size tap = 0; tap < down.kernel; ++tap) {
            const Size y = row * down.stride - down.pad + tap;
            const bool isInside = y >= 0 && y < down.input;
            if (isInside && y >= unfetched) {
                fetch(y);
                unfetched = y + 1;
            }
            inputs[tap] = rows.at(isInside ? y % ringRows_ : ringRows_);
        }
        const Size pixel = (part.picture * down.output + row) * across.output;
        table.convolveRow({inputs.data(),
                           step,
                           depthwise.packed + column * window_.taps(),
                           down.kernel,
                           across.kernel,
                           across.stride,
                           across.output,
                           width,
                           {result + pixel * channels + column, channels},
                           depthwise.epilogue.from(pixel, column)});
    }
}

void DepthwiseConvolution::operator()(Rows<const float> input, const Layer& expansion, const Layer& depthwise,
                                      float* result, float* scratch) const {
    const Size strips = partsOf(window_.channels, stripWidth);
    const Size height = window_.down.output;
    forEachTask(window_.pictures * bands_ * strips, processor_.threads, [&](Size task, int thread) {
        const Size band = task / strips % bands_;
        convolve({task / strips / bands_, startOfPart(band, bands_, height),
                  startOfPart(band + 1, bands_, height), task % strips},
                 input, expansion, depthwise, result, scratch + thread * ringSize());
    });
}

} // namespace ty::kernels
