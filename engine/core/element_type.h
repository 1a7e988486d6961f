#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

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
    String, ///< Any bytes. An element is a std::string_view, so kernels move strings as they move numbers.
    Table,  ///< Not an element, but the mark of a value that is a list of values.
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

inline constexpr std::array<ElementTraits, 15> elementTypes{{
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
    {ElementType::String, "string", sizeof(std::string_view), 8, "", ""},
    {ElementType::Table, "table", 0, -1, "", ""},
}};

constexpr const ElementTraits& traitsOf(ElementType type) {
    return elementTypes[static_cast<std::size_t>(type)];
}
constexpr std::string_view nameOf(ElementType type) { return traitsOf(type).name; }
constexpr std::size_t bytesOf(ElementType type) { return traitsOf(type).bytes; }
constexpr bool isNumber(ElementType type) { return type <= ElementType::F64; } ///< Bool included.
constexpr bool isFloat(ElementType type) { return type >= ElementType::F16 && isNumber(type); }
constexpr bool isInteger(ElementType type) { return type >= ElementType::I8 && type <= ElementType::U64; }
constexpr bool isHalf(ElementType type) { return type == ElementType::F16 || type == ElementType::BF16; }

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

/// Calls `action(T{})` with the C++ type that stores `type`. A bool is a byte.
/// Half floats, strings and tables have none.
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
    case ElementType::F16:
    case ElementType::BF16:
    case ElementType::String:
    case ElementType::Table: break;
    }
    throw std::logic_error("this element type has no native type");
}

/// Element `index` of `data`. Exact, except for 64-bit integers above 2^53.
double loadElement(ElementType type, const std::byte* data, std::int64_t index);

/// Floats round to nearest. Integers truncate and saturate.
void storeElement(ElementType type, std::byte* data, std::int64_t index, double value);

/// With every digit that it holds, and no more. A bool is true or false.
std::string formatNumber(ElementType type, const std::byte* data, std::int64_t index);

/// Reads such text in any letter case. Returns false unless all of it is a number that the type holds.
bool parseNumberInto(ElementType type, std::byte* data, std::int64_t index, std::string_view text);

} // namespace ty
