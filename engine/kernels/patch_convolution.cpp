#include "engine/kernels/patch_convolution.h"

#include <vector>

namespace ty::kernels {

PatchConvolution::PatchConvolution(const Processor& processor, const PictureWindow& window, Size filters,
                                   const Strides& input)
    : processor_(processor), window_(window), filters_(filters), input_(input) {
    constexpr Size bandHeight = 14;
    bands_ =
        std::min(roundedUp(partsOf(window.down.output, bandHeight), processor.threads), window.down.output);
}

void PatchConvolution::pack(const float* weights, float* packed) const {
    const Size taps = window_.taps();
    const Size channels = window_.channels;
    forEachTask(partsOf(filters_, stripWidth), processor_.threads, [&](Size strip, int) {
        const Size first = strip * stripWidth;
        const Size width = std::min(filters_ - first, stripWidth);
        std::vector<float> channelsLast(width * depth());
        for (Size filter = 0; filter < width; ++filter)
            processor_.table->copy({weights + (first + filter) * depth(), 1, taps},
                                   {&channelsLast[filter * depth()], channels}, taps, channels);
        processor_.table->packStrip({channelsLast.data(), 1, depth()}, depth(), width,
                                    packed + first * depth());
    });
}

void PatchConvolution::fillBand(const float* picture, Size firstRow, Size rows, float* band) const {
    const auto& [pictures, channels, down, across] = window_;
    const Size margin = std::min(across.pad, across.reach());
    for (Size row = 0; row < inputRowsOf(rows); ++row, band += rowSize()) {
        const Size y = firstRow * down.stride - down.pad + row;
        const Size width = y >= 0 && y < down.input ? std::min(across.input, across.reach() - margin) : 0;
        std::fill_n(band, margin * channels, 0.0F);
        if (width > 0)
            processor_.table->copy({picture + y * input_.down, input_.across, input_.channel},
                                   {band + margin * channels, channels}, width, channels);
        std::fill(band + (margin + width) * channels, band + rowSize(), 0.0F);
    }
}

void PatchConvolution::operator()(const float* input, const float* packed, Rows<float> result,
                                  const Epilogue& epilogue, float* scratch) const {
    const SlidingAxis& down = window_.down;
    const SlidingAxis& across = window_.across;
    forEachTask(window_.pictures * bands_, processor_.threads, [&](Size task, int thread) {
        const Size picture = task / bands_;
        const Size first = startOfPart(task % bands_, bands_, down.output);
        const Size rows = startOfPart(task % bands_ + 1, bands_, down.output) - first;
        float* band = scratch + thread * bandSize();
        fillBand(input + picture * input_.picture, first, rows, band);
        for (Size column = 0; column < filters_; column += stripWidth) {
            for (Size row = 0; row < rows; ++row) {
                const Size pixel = (picture * down.output + first + row) * across.output;
                processor_.table->multiply(
                    {.left = {band + row * down.stride * rowSize(), across.stride * window_.channels},
                     .rows = across.output,
                     .depth = across.kernel * window_.channels,
                     .right = packed + column * depth(),
                     .columns = std::min(filters_ - column, stripWidth),
                     .result = result.from(pixel, column),
                     .epilogue = epilogue.from(pixel, column),
                     .pieces = down.kernel,
                     .pieceStride = rowSize()});
            }
        }
    });
}

} // namespace ty::kernels
