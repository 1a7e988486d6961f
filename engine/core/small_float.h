#pragma once

#include "engine/core/element_type.h"

namespace ty {

/// A float of at most 16 bits: a sign, an exponent and a fraction.
struct SmallFloat {
    int signBit;
    int fractionBits;
    int bias;
    int largest;                 ///< The code of the largest finite number. Those above it are not finite.
    std::optional<int> infinity; ///< Without one, what is too large becomes NaN.
    int nan;                     ///< The sign bit alone, in formats that have one zero.

    /// For half floats, and the narrow floats that have a sign.
    static const SmallFloat& of(ElementType type);

    double decode(int code) const;

    /// Rounds to nearest, ties to even.
    int encode(double value) const;
};

} // namespace ty
