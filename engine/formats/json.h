#pragma once

#include "engine/core/error.h"
#include "engine/core/tensor.h"

#include <nlohmann/json_fwd.hpp>

/// What all of our JSON formats share.
namespace ty {

template <class T, class = void>
struct JsonConversion : nlohmann::adl_serializer<T, void> {};

/// Makes conversions to integers strict. The library would silently cast 2.5, -1 or 1e30 to any integer type.
template <std::integral T>
    requires(!std::same_as<T, bool>)
struct JsonConversion<T, void> : nlohmann::adl_serializer<T, void> {
    template <class Source>
    static void from_json(const Source& json, T& value) { // NOLINT(readability-identifier-naming)
        const auto* withSign = json.template get_ptr<const std::int64_t*>();
        const auto* withoutSign = json.template get_ptr<const std::uint64_t*>();
        if (withoutSign ? !std::in_range<T>(*withoutSign) : !withSign || !std::in_range<T>(*withSign))
            fail("{} is not a whole number that fits", json.dump().substr(0, 40));
        value = withoutSign ? static_cast<T>(*withoutSign) : static_cast<T>(*withSign);
    }
};

/// A JSON value whose objects keep their key order. Reading an integer throws Error unless the value is an
/// integer that fits the type.
using Json = nlohmann::basic_json<nlohmann::ordered_map, std::vector, std::string, bool, std::int64_t,
                                  std::uint64_t, double, std::allocator, JsonConversion>;

/// JSON holds only UTF-8, while ONNX and file names hold any bytes. Broken sequences become U+FFFD.
std::string validUtf8(const std::string& text);

/// Throws Error for a syntax error, with its line and column, for deep nesting, and for a repeated key.
Json parseJson(std::string_view text);

/// Throws Error unless the object's "version" is from 1 to `newest`.
void requireReadableVersion(const Json& file, int newest);

/// A file's bytes as a list of u8.
inline Tensor bytesAsTensor(std::string_view bytes) {
    return Tensor::fromBytes(ElementType::U8, {std::ssize(bytes)}, asBytes(bytes));
}

/// The JSON text as a u8 tensor, so that it can be stored in a tensor file.
Tensor jsonAsTensor(const Json& json);

/// Calls `read`, and turns what the JSON library throws into an Error.
void readingJson(const std::function<void()>& read);

/// Appends a key that the object must not have yet. This skips the linear search that makes insertion into a
/// large object slow.
void addNewKey(Json& object, const std::string& key, Json value);

} // namespace ty
