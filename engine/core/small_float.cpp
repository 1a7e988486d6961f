#include "engine/core/small_float.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ty {
namespace {

constexpr int doubleFractionBits = 52;
constexpr int doubleBias = 1023;

} // namespace

const SmallFloat& SmallFloat::of(ElementType type) {
    static constexpr std::array<std::pair<ElementType, SmallFloat>, 7> formats{{
        {ElementType::F16, {0x8000, 10, 15, 0x7bff, 0x7c00, 0x7fff}},
        {ElementType::BF16, {0x8000, 7, 127, 0x7f7f, 0x7f80, 0x7fff}},
        {ElementType::F8E4M3, {0x80, 3, 7, 0x7e, std::nullopt, 0x7f}},
        {ElementType::F8E4M3Uz, {0x80, 3, 8, 0x7f, std::nullopt, 0x80}},
        {ElementType::F8E5M2, {0x80, 2, 15, 0x7b, 0x7c, 0x7e}},
        {ElementType::F8E5M2Uz, {0x80, 2, 16, 0x7f, std::nullopt, 0x80}},
        // F4E2M1 has only finite numbers, so its largest code also serves as infinity and NaN.
        {ElementType::F4E2M1, {0x8, 1, 1, 0x7, 0x7, 0x7}},
    }};
    return std::ranges::find(formats, type, [](const auto& entry) { return entry.first; })->second;
}

double SmallFloat::decode(int code) const {
    const int magnitude = code & (signBit - 1);
    const double sign = (code & signBit) == 0 ? 1 : -1;
    if (magnitude > largest || (code == signBit && nan == signBit))
        return magnitude == infinity ? sign * HUGE_VAL : std::nan("");
    const int exponent = std::max(magnitude >> fractionBits, 1);
    const int significand = magnitude - ((exponent - 1) << fractionBits);
    const std::int64_t power = std::int64_t{exponent} - bias - fractionBits + doubleBias;
    return sign * significand * std::bit_cast<double>(power << doubleFractionBits);
}

int SmallFloat::encode(double value) const {
    if (std::isnan(value))
        return nan;
    constexpr std::uint64_t one = 1;
    const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
    const int exponent = static_cast<int>(bits >> doubleFractionBits) - doubleBias + bias;
    const std::uint64_t significand = bits % (one << doubleFractionBits) + (one << doubleFractionBits);
    const int dropped = std::min(doubleFractionBits - fractionBits + std::max(1 - exponent, 0), 63);
    const std::uint64_t rounded =
        (significand + (one << (dropped - 1)) - 1 + (significand >> dropped) % 2) >> dropped;
    // Adding lets a significand that rounds up carry into the exponent.
    int magnitude = (std::max(exponent - 1, 0) << fractionBits) + static_cast<int>(rounded);
    if (magnitude > largest)
        magnitude = infinity.value_or(nan);
    const bool hasSign = std::signbit(value) && (magnitude != 0 || nan != signBit);
    return magnitude | (hasSign ? signBit : 0);
}

} // namespace ty
