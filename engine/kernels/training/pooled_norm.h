#pragma once

#include "engine/kernels/parallel.h"
#include "engine/kernels/training/channel_columns.h"

namespace ty::kernels {

/// A batch norm by the batch's statistics and the max pool after it, with the channels last. The windows must
/// follow each other without gaps or padding.
class PooledNorm {
public:
    /// What the forward pass finds out about its input, which the backward pass needs too.
    template <class T>
    struct Findings {
        T* means;
        T* variances;
        T* picked; ///< The input that each result comes from.
    };

    struct Gradients {
        float* toInput = nullptr; ///< Any of them may be null.
        float* toScale = nullptr;
        float* toShift = nullptr;
    };

    PooledNorm(const Processor& processor, const PictureWindow& window, float epsilon);

    // A scale or a shift may be null.
    void measure(const float* input, const float* scale, const Findings<float>& found);
    void normalise(const Findings<const float>& found, const float* scale, const float* shift, float* result);
    void reverse(const float* input, const Findings<const float>& found, const float* scale,
                 const float* gradOutput, const Gradients& gradients);

private:
    double inputPixels() const {
        return static_cast<double>(window_.pictures * window_.down.input * window_.across.input);
    }
    double deviationOf(const float* variances, Size channel) const;

    /// Calls `work(row, its offset in the input, its offset in the result)`, also for the pixels below the
    /// last.
    template <class Work>
    void forEachRow(const float* input, const Work& work) const;

    Processor processor_;
    PictureWindow window_;
    float epsilon_;
    ChannelColumns inputs_;
    ChannelColumns results_;
    std::vector<double> sums_;
    std::vector<float> terms_; ///< Room for three rows of channels.
};

} // namespace ty::kernels
