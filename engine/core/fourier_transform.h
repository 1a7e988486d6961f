#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace ty {

/// A mixed-radix FFT of any length, in Stockham's order, which needs no reordering at its end.
class FourierTransform {
public:
    using Complex = std::complex<double>;

    FourierTransform(std::int64_t length, bool isInverse);

    std::vector<Complex>& signal() { return signal_; }

    /// Transforms signal(). For an inverse transform, the caller must divide by the length.
    const std::vector<Complex>& run();

private:
    template <class Radix>
    void split(Radix radix, std::size_t stride, const Complex* from, Complex* to) const;

    std::vector<Complex> roots_;
    std::vector<Complex> signal_;
    std::vector<Complex> spectrum_;
    std::vector<Complex> spare_;
};

} // namespace ty
