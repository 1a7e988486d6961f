#include "engine/core/element_type.h"

#include "engine/core/saturate.h"
#include "engine/core/small_float.h"
#include "engine/core/text.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

namespace ty {
namespace {

// F8E8M0 is a power of two: an exponent and nothing else.
constexpr int exponentBias = 127;
constexpr int exponentNan = 0xff;

double decodeLowBit(ElementType type, std::byte code) {
    if (isLowBitInteger(type))
        return static_cast<std::int8_t>(code);
    const int bits = std::to_integer<int>(code);
    if (type == ElementType::F8E8M0)
        return bits == exponentNan ? std::nan("") : std::ldexp(1, bits - exponentBias);
    return SmallFloat::of(type).decode(bits);
}

int encodeLowBit(ElementType type, double value) {
    const auto [lowest, highest] = rangeOf(type);
    if (isLowBitInteger(type))
        return std::isnan(value) ? 0 : static_cast<int>(std::clamp(value, lowest, highest));
    if (type == ElementType::F4E2M1 && std::isnan(value))
        value = -0.0; // F4E2M1 has no NaN, and ONNX's test cases expect -0.
    if (type != ElementType::F8E8M0)
        return SmallFloat::of(type).encode(value);
    // Multiplying by 4/3 rounds up the values that are at least halfway to the next power of two.
    return value >= lowest && value < highest * 1.5 ? std::ilogb(value * 4 / 3) + exponentBias : exponentNan;
}

} // namespace

double loadElement(ElementType type, const std::byte* data, std::int64_t index) {
    if (isHalf(type))
        return SmallFloat::of(type).decode(reinterpret_cast<const std::uint16_t*>(data)[index]);
    if (isLowBit(type))
        return decodeLowBit(type, data[index]);
    return withNativeType(
        type, [&]<class T>(T) { return static_cast<double>(reinterpret_cast<const T*>(data)[index]); });
}

void storeElement(ElementType type, std::byte* data, std::int64_t index, double value) {
    if (isHalf(type))
        reinterpret_cast<std::uint16_t*>(data)[index] =
            static_cast<std::uint16_t>(SmallFloat::of(type).encode(value));
    else if (isLowBit(type))
        data[index] = static_cast<std::byte>(encodeLowBit(type, value));
    else if (type == ElementType::Bool)
        data[index] = static_cast<std::byte>(value != 0);
    else
        withNativeType(type, [&]<class T>(T) { reinterpret_cast<T*>(data)[index] = saturated<T>(value); });
}

std::pair<double, double> rangeOf(ElementType type) {
    if (type == ElementType::F8E8M0)
        return {std::ldexp(1, -exponentBias), std::ldexp(1, exponentBias)};
    if (isHalf(type) || isLowBitFloat(type)) {
        const double largest = SmallFloat::of(type).decode(SmallFloat::of(type).largest);
        return {-largest, largest};
    }
    if (isLowBitInteger(type)) {
        const double count = 1 << bitsOf(type);
        const double lowest = type == ElementType::I2 || type == ElementType::I4 ? -count / 2 : 0;
        return {lowest, lowest + count - 1};
    }
    return withNativeType(type, []<class T>(T) {
        return std::pair<double, double>(std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max());
    });
}

std::string formatNumber(ElementType type, const std::byte* data, std::int64_t index) {
    if (type == ElementType::Bool)
        return loadElement(type, data, index) != 0 ? "true" : "false";
    if (isHalf(type) || isLowBit(type))
        return std::format("{}", static_cast<float>(loadElement(type, data, index)));
    return withNativeType(
        type, [&]<class T>(T) { return std::format("{}", reinterpret_cast<const T*>(data)[index]); });
}

bool parseNumberInto(ElementType type, std::byte* data, std::int64_t index, std::string_view text) {
    if (text.starts_with('+') && !text.starts_with("+-"))
        text.remove_prefix(1);
    if (type == ElementType::Bool || isHalf(type) || isLowBit(type)) {
        std::optional<double> value = parseNumber<double>(text);
        if (const std::string word = lowerCase(text);
            type == ElementType::Bool && (word == "true" || word == "false"))
            value = word == "true" ? 1 : 0;
        storeElement(type, data, index, value.value_or(0));
        return value.has_value() && (!isLowBitInteger(type) || loadElement(type, data, index) == value);
    }
    return withNativeType(type, [&]<class T>(T) {
        const std::optional<T> value = parseNumber<T>(text);
        reinterpret_cast<T*>(data)[index] = value.value_or(T{});
        return value.has_value();
    });
}

} // namespace ty
