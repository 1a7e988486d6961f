#pragma once

#include "engine/core/tensor.h"
#include "engine/core/text.h"

#include <map>
#include <variant>

namespace ty {

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<float>;

using Attribute = std::variant<std::int64_t, float, std::string, Integers, Reals, Texts, Shape, Tensor>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// An ONNX attribute of an unsupported kind is kept as raw bytes, under its name with this prefix.
inline constexpr std::string_view opaquePrefix = "opaque:";

/// The attribute that names the outer values read by an opaque attribute's subgraphs. Those values are the
/// node's last inputs.
inline constexpr std::string_view capturedAttribute = "captured:";

/// In the order of Attribute's alternatives.
enum class AttributeKind : std::uint8_t {
    Integer,
    Real,
    Text,
    IntegerList,
    RealList,
    TextList,
    Dimensions,
    Values
};

inline AttributeKind kindOf(const Attribute& attribute) {
    return static_cast<AttributeKind>(attribute.index());
}

/// "a whole number", for messages.
std::string_view describe(AttributeKind kind);

/// Formats an attribute for the inspector and the text dump. A large tensor is shown only by its type.
std::string formatAttribute(const Attribute& attribute);

/// Reads what a person typed. Throws Error.
Attribute parseAttribute(std::string_view text, AttributeKind kind);

} // namespace ty
