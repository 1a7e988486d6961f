#pragma once

#include "engine/core/element_type.h"

namespace ty {

/// The format of a float of at most 16 bits: a sign, an exponent and a fraction.
struct SmallFloat {
    int signBit;
    int fractionBits;
    int bias;
    int largest;                 ///< The code of the largest finite number. Those above it are not finite.
    std::optional<int> infinity; ///< The code of infinity. In a format without one, overflow gives NaN.
    int nan;                     ///< The code of NaN. Formats without −0 use the sign bit alone.

    /// `type` must be a half float, or a low-bit float other than F8E8M0.
    static const SmallFloat& of(ElementType type);

    double decode(int code) const;

    /// Rounds to nearest, ties to even.
    int encode(double value) const;
};

} // namespace ty
