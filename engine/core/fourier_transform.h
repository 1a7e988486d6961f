#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>
#include <numbers>
#include <vector>

namespace ty {

/// A mixed-radix Cooley–Tukey FFT, which splits by the smallest factor of the length at each level.
class FourierTransform {
public:
    using Complex = std::complex<double>;

    FourierTransform(std::int64_t length, bool isInverse)
        : roots_(length), signal_(length), spectrum_(length), parts_(length) {
        for (std::int64_t at = 0; at < length; ++at)
            roots_[at] = std::polar(1.0, (isInverse ? 2 : -2) * std::numbers::pi * static_cast<double>(at) /
                                             static_cast<double>(length));
    }

    std::vector<Complex>& signal() { return signal_; }

    /// Transforms signal(). For an inverse transform, the caller must divide by the length.
    const std::vector<Complex>& run() {
        transform(signal_.data(), 1, spectrum_.data());
        return spectrum_;
    }

private:
    void transform(const Complex* input, std::size_t stride, Complex* output) {
        const std::size_t length = roots_.size() / stride;
        if (length == 1) {
            *output = *input;
            return;
        }
        std::size_t factor = 2;
        while (length % factor != 0)
            ++factor;
        const std::size_t rest = length / factor;
        for (std::size_t part = 0; part < factor; ++part)
            transform(input + part * stride, stride * factor, output + part * rest);
        std::copy_n(output, length, parts_.begin());
        for (std::size_t bin = 0; bin < length; ++bin) {
            output[bin] = 0;
            for (std::size_t part = 0; part < factor; ++part)
                output[bin] += parts_[part * rest + bin % rest] * roots_[bin * part % length * stride];
        }
    }

    std::vector<Complex> roots_;
    std::vector<Complex> signal_;
    std::vector<Complex> spectrum_;
    std::vector<Complex> parts_;
};

} // namespace ty
