#pragma once

#include "engine/text/jinja/value.h"

#include <optional>

namespace ty::jinja {

/// Python's `str`. The text lasts as long as the heap.
std::string_view toText(Heap& heap, const Value& value);

/// The options of Python's `json.dumps`.
struct JsonStyle {
    bool isAscii = false;
    bool sortsKeys = false;
    std::optional<std::string_view> indent;
    std::string_view comma = ", ";
    std::string_view colon = ": ";
};

Value toJson(Heap& heap, const Value& value, const JsonStyle& style);

} // namespace ty::jinja
