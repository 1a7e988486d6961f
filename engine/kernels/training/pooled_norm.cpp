#include "engine/kernels/training/pooled_norm.h"

#include <cmath>

namespace ty::kernels {

PooledNorm::PooledNorm(const Processor& processor, const PictureWindow& window, float epsilon)
    : processor_(processor),
      window_(window),
      epsilon_(epsilon),
      inputs_(window.pictures * window.down.input * window.across.input * window.channels, window.channels,
              processor.threads),
      results_(window.outputPixels() * window.channels, window.channels, processor.threads),
      sums_(2 * window.channels),
      terms_(3 * window.channels) {}

double PooledNorm::deviationOf(const float* variances, Size channel) const {
    return std::sqrt(double{variances[channel]} + epsilon_);
}

template <class Work>
void PooledNorm::forEachRow(const float* input, const Work& work) const {
    const auto& [pictures, channels, down, across] = window_;
    const Size rows = partsOf(down.input, down.kernel);
    forEachBand(pictures * rows, processor_.threads, [&](Size first, Size count) {
        for (Size index = first; index < first + count; ++index) {
            const Size top = index % rows * down.kernel;
            const Size offset = (index / rows * down.input + top) * across.input * channels;
            work(WindowRow{input + offset, channels, across.input, std::min(down.kernel, down.input - top),
                           across.kernel, index % rows < down.output ? across.output : 0},
                 offset, (index / rows * down.output + index % rows) * across.output * channels);
        }
    });
}

void PooledNorm::measure(const float* input, const float* scale, const Findings<float>& found) {
    // Values are centred on their channel's first, so that a large mean costs the variance no digits.
    const Size channels = window_.channels;
    for (Size channel = 0; channel < channels; ++channel)
        inputs_.terms()[channel] = {.centreOfA = input[channel], .centreOfB = input[channel]};
    inputs_.sum(input, input, sums_.data());
    for (Size channel = 0; channel < channels; ++channel) {
        const double offset = sums_[channel] / inputPixels();
        found.means[channel] = static_cast<float>(input[channel] + offset);
        found.variances[channel] =
            static_cast<float>(std::max(sums_[channels + channel] / inputPixels() - offset * offset, 0.0));
        terms_[channel] = scale ? scale[channel] : 1;
    }
    forEachRow(input, [&](const WindowRow& row, Size, Size result) {
        processor_.table->pickLargest(row, terms_.data(), found.picked + result);
    });
}

void PooledNorm::normalise(const Findings<const float>& found, const float* scale, const float* shift,
                           float* result) {
    for (Size channel = 0; channel < window_.channels; ++channel)
        results_.terms()[channel] = {.centreOfB = found.means[channel],
                                     .factorOfB = static_cast<float>((scale ? scale[channel] : 1) /
                                                                     deviationOf(found.variances, channel)),
                                     .shift = shift ? shift[channel] : 0};
    results_.combine(found.picked, found.picked, result);
}

void PooledNorm::reverse(const float* input, const Findings<const float>& found, const float* scale,
                         const float* gradOutput, const Gradients& gradients) {
    const Size channels = window_.channels;
    for (Size channel = 0; channel < channels; ++channel)
        results_.terms()[channel] = {.centreOfB = found.means[channel]};
    results_.sum(gradOutput, found.picked, sums_.data());
    float* scales = terms_.data();
    float* slopes = scales + channels;
    float* shifts = slopes + channels;
    for (Size channel = 0; channel < channels; ++channel) {
        const double deviation = deviationOf(found.variances, channel);
        const double factor = (scale ? scale[channel] : 1) / deviation;
        const double toScale = sums_[channels + channel] / deviation;
        scales[channel] = static_cast<float>(factor);
        slopes[channel] = static_cast<float>(-factor * toScale / deviation / inputPixels());
        shifts[channel] = static_cast<float>(-factor * sums_[channel] / inputPixels());
        if (gradients.toScale)
            gradients.toScale[channel] = static_cast<float>(toScale);
        if (gradients.toShift)
            gradients.toShift[channel] = static_cast<float>(sums_[channel]);
    }
    if (!gradients.toInput)
        return;
    forEachRow(input, [&](const WindowRow& row, Size offset, Size result) {
        processor_.table->reversePooledNorm(row, {scales, found.means, slopes, shifts}, found.picked + result,
                                            gradOutput + result, gradients.toInput + offset);
    });
}

} // namespace ty::kernels
