namespace ty::kernels::HWY_NAMESPACE {
namespace {

/// Each input is loaded once, for all the windows of the group that hold it.
template <Size Width, Size Stride>
void convolveRowWith(const DepthwiseRow& row) {
    const Size step = row.inputStride;
    const Rows<float> result = row.result;
    const Epilogue epilogue = row.epilogue;
    for (Size first = 0; first < row.pixels; first += depthwiseGroup) {
        const Size pixels = lesser(row.pixels - first, depthwiseGroup);
        for (Size channel = 0; channel < row.channels; channel += lanes) {
            const Size left = row.channels - channel;
            const Floats bias = epilogue.bias ? load(epilogue.bias + channel, left) : Floats{};
            Floats sums[depthwiseGroup];
            TY_UNROLL
            for (Floats& sum : sums)
                sum = bias;
            const float* taps = row.weights + channel;
            for (Size y = 0; y < row.kernelHeight; ++y) {
                Floats weights[Width];
                TY_UNROLL
                for (Floats& weight : weights) {
                    weight = load(taps);
                    taps += step;
                }
                const float* input = row.inputs[y] + first * Stride * step + channel;
                TY_UNROLL
                for (Size x = 0; x < (depthwiseGroup - 1) * Stride + Width; ++x, input += step) {
                    const Floats values = load(input);
                    TY_UNROLL
                    for (Size pixel = 0; pixel < depthwiseGroup; ++pixel) {
                        if (const Size tap = x - pixel * Stride; tap >= 0 && tap < Width)
                            sums[pixel] = hn::MulAdd(values, weights[tap], sums[pixel]);
                    }
                }
            }
            TY_UNROLL
            for (Size pixel = 0; pixel < depthwiseGroup; ++pixel) {
                if (pixel >= pixels)
                    break;
                if (epilogue.residual.data)
                    sums[pixel] += load(epilogue.residual.at(first + pixel, channel), left);
                store(result.at(first + pixel, channel), clamped(sums[pixel], epilogue.low, epilogue.high),
                      left);
            }
        }
    }
}

} // namespace

void convolveRow(const DepthwiseRow& row) {
    const FlushedDenormals flushed;
    asConstant<3>(row.kernelWidth / 2, [&](auto reach) {
        asConstant<2>(row.stride, [&](auto stride) { convolveRowWith<2 * reach + 1, stride>(row); });
    });
    applyPostOps(row.epilogue, row.result, row.pixels, row.channels);
}

} // namespace ty::kernels::HWY_NAMESPACE
