#include "engine/core/fourier_transform.h"

#include <numbers>

namespace ty {
namespace {

/// The standard product also tests for infinities, which takes most of its time.
std::complex<double> rotated(std::complex<double> value, std::complex<double> root) {
    return {value.real() * root.real() - value.imag() * root.imag(),
            value.real() * root.imag() + value.imag() * root.real()};
}

} // namespace

FourierTransform::FourierTransform(std::int64_t length, bool isInverse)
    : roots_(length), signal_(length), spare_(length) {
    for (std::int64_t at = 0; at < length; ++at)
        roots_[at] = std::polar(1.0, (isInverse ? 2 : -2) * std::numbers::pi * static_cast<double>(at) /
                                         static_cast<double>(length));
}

/// Splits each of `stride` interleaved transforms into `radix` shorter ones.
template <class Radix>
void FourierTransform::split(Radix radix, std::size_t stride, const Complex* __restrict from,
                             Complex* __restrict to) const {
    const std::size_t part = roots_.size() / radix;
    for (std::size_t start = 0; start < part; start += stride) {
        for (std::size_t at = start; at < start + stride; ++at) {
            Complex* bins = to + start * (radix - 1) + at;
            bins[0] = from[at];
            for (std::size_t term = 1; term < radix; ++term)
                bins[0] += from[at + term * part];
            for (std::size_t bin = 1; bin < radix; ++bin) {
                Complex sum = from[at];
                for (std::size_t term = 1; term < radix; ++term)
                    sum += radix == 2 ? -from[at + part]
                                      : rotated(from[at + term * part], roots_[term * bin % radix * part]);
                bins[bin * stride] = rotated(sum, roots_[start * bin]);
            }
        }
    }
}

const std::vector<FourierTransform::Complex>& FourierTransform::run() {
    spectrum_ = signal_;
    for (std::size_t stride = 1, radix = 2; stride < roots_.size(); stride *= radix) {
        while (roots_.size() / stride % radix != 0)
            ++radix;
        // The radices of usual frames, such as 400 and 512, are constants, so their loops unroll.
        if (radix == 2)
            split(std::integral_constant<std::size_t, 2>(), stride, spectrum_.data(), spare_.data());
        else if (radix == 5)
            split(std::integral_constant<std::size_t, 5>(), stride, spectrum_.data(), spare_.data());
        else
            split(radix, stride, spectrum_.data(), spare_.data());
        spectrum_.swap(spare_);
    }
    return spectrum_;
}

} // namespace ty
