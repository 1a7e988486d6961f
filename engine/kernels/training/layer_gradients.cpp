#include "engine/kernels/training/layer_gradients.h"

namespace ty::kernels {
namespace {

TapWindow ofOnePicture(TapWindow window) {
    window.sizes.pictures = 1;
    window.inputStride = window.sizes.channels;
    return window;
}

} // namespace

MaxPoolGradient::MaxPoolGradient(const Processor& processor, const TapWindow& window)
    : processor_(processor), window_(window.sizes), blocks_(ofOnePicture(window), 1) {}

void MaxPoolGradient::operator()(const float* input, const float* gradOutput, float* toInput,
                                 float* scratch) const {
    const auto& [pictures, channels, down, across] = window_;
    const Size inputSize = down.input * across.input * channels;
    forEachTask(pictures, processor_.threads, [&](Size picture, int thread) {
        const float* own = input + picture * inputSize;
        std::fill_n(toInput + picture * inputSize, inputSize, 0.0F);
        for (Size index = 0; index < blocks_.count(); ++index) {
            const TapBlocks::Block block =
                blocks_.list(index, own, scratch + thread * blocks_.scratchSize(), 0);
            const Size pixel = picture * down.output * across.output + block.firstResult;
            processor_.table->addToLargestTaps(block.sources, channels, gradOutput + pixel * channels, input,
                                               toInput);
        }
    });
}

RowNormGradient::RowNormGradient(const Processor& processor, Size rows, Size length)
    : processor_(processor), rows_(rows), length_(length), bands_(partsOf(rows, 64)) {}

void RowNormGradient::operator()(const RowNorm& norm, const float* input, const float* gradOutput,
                                 const Gradients& gradients, float* scratch) const {
    const KernelTable& table = *processor_.table;
    const Rows<float> sums{scratch, 2 * length_};
    forEachTask(bands_, processor_.threads, [&](Size band, int) {
        std::fill_n(sums.at(band), sums.stride, 0.0F);
        for (Size row = startOfPart(band, bands_, rows_); row < startOfPart(band + 1, bands_, rows_); ++row)
            table.reverseNorm(norm, input + row * length_, gradOutput + row * length_,
                              gradients.toInput ? gradients.toInput + row * length_ : nullptr, sums.at(band));
    });
    for (const auto& [gradient, column] :
         {std::pair{gradients.toScale, Size{0}}, {gradients.toBias, length_}}) {
        if (gradient)
            table.reduceColumns(Reduction::Sum, sums.from(0, column).readOnly(), bands_, length_, 1,
                                gradient);
    }
}

} // namespace ty::kernels
