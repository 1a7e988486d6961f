#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

/// Conversions of 16-bit floats that are quick enough for every weight of a large model.
namespace ty {

inline float floatOfBf16(std::uint16_t code) { return std::bit_cast<float>(std::uint32_t{code} << 16U); }

inline float floatOfF16(std::uint16_t code) {
    const std::uint32_t size = code & 0x7FFFU;
    const std::uint32_t exponentGap =
        size >= 0x7C00U ? 224 : 112; // Infinity and NaN keep the largest exponent.
    const float value = size < 0x400U ? static_cast<float>(size) * 0x1p-24F
                                      : std::bit_cast<float>((size << 13U) + (exponentGap << 23U));
    return code == size ? value : -value;
}

/// It does not round, so it gives the same number only if f16 has that number.
inline std::uint16_t truncatedToF16(float value) {
    const float size = std::abs(value);
    const std::uint32_t code = size < 0x1p-14F ? static_cast<std::uint32_t>(size * 0x1p24F)
                                               : (std::bit_cast<std::uint32_t>(size) >> 13U) - (112U << 10U);
    return static_cast<std::uint16_t>((code & 0x7FFFU) | (std::signbit(value) ? 0x8000U : 0));
}

} // namespace ty
