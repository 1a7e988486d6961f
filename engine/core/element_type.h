#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace ty {

enum class ElementType : std::uint8_t {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    BF16,
    F32,
    F64,
    // The low-bit types can be stored, moved, cast and quantised, but have no arithmetic. Each element takes
    // one byte in memory.
    I2,
    I4,
    U2,
    U4,
    F4E2M1,
    F8E4M3,
    F8E4M3Uz,
    F8E5M2,
    F8E5M2Uz,
    F8E8M0,
    String, ///< Any bytes. An element is a std::string_view, so kernels move strings as they move numbers.
    Table,  ///< Not an element type. It marks a value that is a list of values.
    None,   ///< Not an element type. It marks an absent optional value; a present one has its usual type.
};

/// What an element type is called, by us and by each file format.
struct ElementTraits {
    ElementType type;
    std::string_view name;
    std::size_t bytes;
    int onnxCode;
    std::string_view safetensorsName;
    std::string_view numpyCode; ///< Empty where NumPy has no such type.
};

inline constexpr std::array<ElementTraits, 26> elementTypes{{
    {ElementType::Bool, "bool", 1, 9, "BOOL", "b1"},
    {ElementType::I8, "i8", 1, 3, "I8", "i1"},
    {ElementType::I16, "i16", 2, 5, "I16", "i2"},
    {ElementType::I32, "i32", 4, 6, "I32", "i4"},
    {ElementType::I64, "i64", 8, 7, "I64", "i8"},
    {ElementType::U8, "u8", 1, 2, "U8", "u1"},
    {ElementType::U16, "u16", 2, 4, "U16", "u2"},
    {ElementType::U32, "u32", 4, 12, "U32", "u4"},
    {ElementType::U64, "u64", 8, 13, "U64", "u8"},
    {ElementType::F16, "f16", 2, 10, "F16", "f2"},
    {ElementType::BF16, "bf16", 2, 16, "BF16", ""},
    {ElementType::F32, "f32", 4, 1, "F32", "f4"},
    {ElementType::F64, "f64", 8, 11, "F64", "f8"},
    {ElementType::I2, "i2", 1, 26, "", ""},
    {ElementType::I4, "i4", 1, 22, "", ""},
    {ElementType::U2, "u2", 1, 25, "", ""},
    {ElementType::U4, "u4", 1, 21, "", ""},
    {ElementType::F4E2M1, "f4e2m1", 1, 23, "", ""},
    {ElementType::F8E4M3, "f8e4m3fn", 1, 17, "F8_E4M3", ""},
    {ElementType::F8E4M3Uz, "f8e4m3fnuz", 1, 18, "", ""},
    {ElementType::F8E5M2, "f8e5m2", 1, 19, "F8_E5M2", ""},
    {ElementType::F8E5M2Uz, "f8e5m2fnuz", 1, 20, "", ""},
    {ElementType::F8E8M0, "f8e8m0", 1, 24, "F8_E8M0", ""},
    {ElementType::String, "string", sizeof(std::string_view), 8, "", ""},
    {ElementType::Table, "table", 0, -1, "", ""},
    {ElementType::None, "none", 0, -2, "", ""},
}};

constexpr const ElementTraits& traitsOf(ElementType type) {
    return elementTypes[static_cast<std::size_t>(type)];
}
constexpr std::string_view nameOf(ElementType type) { return traitsOf(type).name; }
constexpr std::size_t bytesOf(ElementType type) { return traitsOf(type).bytes; }
constexpr bool isElement(ElementType type) { return type <= ElementType::String; }
constexpr bool isNumber(ElementType type) { return type < ElementType::String; } ///< Bool included.
constexpr bool isFloat(ElementType type) { return type >= ElementType::F16 && type <= ElementType::F64; }
constexpr bool isInteger(ElementType type) { return type >= ElementType::I8 && type <= ElementType::U64; }
constexpr bool isEightBitInteger(ElementType type) {
    return type == ElementType::U8 || type == ElementType::I8;
}
constexpr bool isHalf(ElementType type) { return type == ElementType::F16 || type == ElementType::BF16; }
constexpr bool isLowBit(ElementType type) { return type > ElementType::F64 && isNumber(type); }
constexpr bool isLowBitInteger(ElementType type) { return isLowBit(type) && type <= ElementType::U4; }
constexpr bool isLowBitFloat(ElementType type) { return isLowBit(type) && type > ElementType::U4; }

/// How many bits an element takes in a file that packs them.
constexpr int bitsOf(ElementType type) {
    if (type == ElementType::I2 || type == ElementType::U2)
        return 2;
    return isLowBitInteger(type) || type == ElementType::F4E2M1 ? 4 : static_cast<int>(bytesOf(type)) * 8;
}

/// The type whose `column` of the table holds `key`.
template <class Column, class Key>
constexpr std::optional<ElementType> findElementType(Column ElementTraits::* column, const Key& key) {
    for (const ElementTraits& traits : elementTypes) {
        if (traits.*column == key)
            return traits.type;
    }
    return std::nullopt;
}

/// Calls `action(T{})` with float or double.
template <class Action>
decltype(auto) withFloatType(ElementType type, const Action& action) {
    return type == ElementType::F32 ? action(float{}) : action(double{});
}

/// Calls `action(T{})` with the C++ type that stores `type`. A bool is a byte. Throws std::logic_error for
/// half floats, low-bit types, strings and tables, which have no such type.
template <class Action>
decltype(auto) withNativeType(ElementType type, const Action& action) {
    switch (type) {
    case ElementType::Bool:
    case ElementType::U8: return action(std::uint8_t{});
    case ElementType::U16: return action(std::uint16_t{});
    case ElementType::U32: return action(std::uint32_t{});
    case ElementType::U64: return action(std::uint64_t{});
    case ElementType::I8: return action(std::int8_t{});
    case ElementType::I16: return action(std::int16_t{});
    case ElementType::I32: return action(std::int32_t{});
    case ElementType::I64: return action(std::int64_t{});
    case ElementType::F32: return action(float{});
    case ElementType::F64: return action(double{});
    default: throw std::logic_error("this element type has no native type");
    }
}

/// Element `index` of `data`. Exact, except for 64-bit integers above 2^53.
double loadElement(ElementType type, const std::byte* data, std::int64_t index);

/// Floats round to nearest. Integers truncate and saturate.
void storeElement(ElementType type, std::byte* data, std::int64_t index, double value);

/// The lowest and the highest finite number of a type.
std::pair<double, double> rangeOf(ElementType type);

/// Formats element `index` with just enough digits to read it back exactly. A bool is "true" or "false".
std::string formatNumber(ElementType type, const std::byte* data, std::int64_t index);

/// Parses what formatNumber writes, in any letter case, into element `index`. Returns false unless the whole
/// text is a number that the type can hold.
bool parseNumberInto(ElementType type, std::byte* data, std::int64_t index, std::string_view text);

} // namespace ty
