#pragma once

#include <cmath>
#include <limits>

namespace ty {

/// An integer type gets the nearest value in its range, truncated, and 0 for NaN.
template <class T>
T saturated(double value) {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::is_integer) {
        if (std::isnan(value))
            return 0;
        if (value <= static_cast<double>(Limits::min()))
            return Limits::min();
        if (value >= static_cast<double>(Limits::max()))
            return Limits::max();
    }
    return static_cast<T>(value);
}

} // namespace ty
