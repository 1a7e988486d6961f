#include "engine/core/element_type.h"

#include "engine/core/text.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

namespace ty {
namespace {

/// A 16-bit IEEE-style float: a sign, an exponent and `fractionBits` of fraction.
struct HalfFormat {
    int fractionBits;

    int bias() const { return (1 << (14 - fractionBits)) - 1; }
    int infinity() const { return 0x7fff >> fractionBits << fractionBits; }

    double decode(std::uint16_t bits) const {
        const int magnitude = bits & 0x7fff;
        const double sign = bits == magnitude ? 1 : -1;
        if (magnitude >= infinity())
            return magnitude == infinity() ? sign * HUGE_VAL : std::nan("");
        const int exponent = std::max(magnitude >> fractionBits, 1);
        const int significand = magnitude - ((exponent - 1) << fractionBits);
        return sign * std::ldexp(significand, exponent - bias() - fractionBits);
    }

    std::uint16_t encode(double value) const {
        if (std::isnan(value))
            return 0x7fff;
        int magnitude = infinity();
        if (std::abs(value) < std::ldexp(1, bias() + 1)) {
            const int exponent = value == 0 ? 1 : std::max(std::ilogb(value) + bias(), 1);
            const double significand = std::ldexp(std::abs(value), fractionBits + bias() - exponent);
            // Adding lets a significand that rounds up carry into the exponent.
            magnitude = ((exponent - 1) << fractionBits) + static_cast<int>(std::nearbyint(significand));
        }
        return static_cast<std::uint16_t>(magnitude | (std::signbit(value) ? 0x8000 : 0));
    }
};

HalfFormat halfFormatOf(ElementType type) { return {type == ElementType::F16 ? 10 : 7}; }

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

} // namespace

double loadElement(ElementType type, const std::byte* data, std::int64_t index) {
    if (isHalf(type))
        return halfFormatOf(type).decode(reinterpret_cast<const std::uint16_t*>(data)[index]);
    return withNativeType(
        type, [&]<class T>(T) { return static_cast<double>(reinterpret_cast<const T*>(data)[index]); });
}

void storeElement(ElementType type, std::byte* data, std::int64_t index, double value) {
    if (isHalf(type))
        reinterpret_cast<std::uint16_t*>(data)[index] = halfFormatOf(type).encode(value);
    else if (type == ElementType::Bool)
        data[index] = static_cast<std::byte>(value != 0);
    else
        withNativeType(type, [&]<class T>(T) { reinterpret_cast<T*>(data)[index] = saturated<T>(value); });
}

std::string formatNumber(ElementType type, const std::byte* data, std::int64_t index) {
    if (type == ElementType::Bool)
        return loadElement(type, data, index) != 0 ? "true" : "false";
    if (isHalf(type))
        return std::format("{}", static_cast<float>(loadElement(type, data, index)));
    return withNativeType(
        type, [&]<class T>(T) { return std::format("{}", reinterpret_cast<const T*>(data)[index]); });
}

bool parseNumberInto(ElementType type, std::byte* data, std::int64_t index, std::string_view text) {
    if (text.starts_with('+') && !text.starts_with("+-"))
        text.remove_prefix(1);
    if (type == ElementType::Bool || isHalf(type)) {
        std::optional<double> value = parseNumber<double>(text);
        if (const std::string word = lowerCase(text);
            type == ElementType::Bool && (word == "true" || word == "false"))
            value = word == "true" ? 1 : 0;
        storeElement(type, data, index, value.value_or(0));
        return value.has_value();
    }
    return withNativeType(type, [&]<class T>(T) {
        const std::optional<T> value = parseNumber<T>(text);
        reinterpret_cast<T*>(data)[index] = value.value_or(T{});
        return value.has_value();
    });
}

} // namespace ty
