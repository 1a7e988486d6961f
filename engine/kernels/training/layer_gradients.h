#pragma once

#include "engine/kernels/tap_blocks.h"

/// The gradients of layers that multiply no matrices.
namespace ty::kernels {

/// Sends each result's gradient to the first largest input of its window, with the channels last.
class MaxPoolGradient {
public:
    /// The input must be dense.
    MaxPoolGradient(const Processor& processor, const TapWindow& window);

    Size scratchSize() const { return processor_.threads * blocks_.scratchSize(); }
    void operator()(const float* input, const float* gradOutput, float* toInput, float* scratch) const;

private:
    Processor processor_;
    PictureWindow window_;
    TapBlocks blocks_; ///< Those of one picture. Windows overlap, so threads share only the pictures.
};

/// The gradients of a layer norm or an RMS norm over contiguous rows.
class RowNormGradient {
public:
    struct Gradients {
        float* toInput = nullptr; ///< Any of them may be null.
        float* toScale = nullptr;
        float* toBias = nullptr;
    };

    RowNormGradient(const Processor& processor, Size rows, Size length);

    Size scratchSize() const { return bands_ * 2 * length_; }
    void operator()(const RowNorm& norm, const float* input, const float* gradOutput,
                    const Gradients& gradients, float* scratch) const;

private:
    Processor processor_;
    Size rows_;
    Size length_;
    Size bands_; ///< Each has sums of its own for the scale and the bias.
};

} // namespace ty::kernels
