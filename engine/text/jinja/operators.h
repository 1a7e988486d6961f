#pragma once

#include "engine/text/jinja/value.h"

namespace ty::jinja {

/// `symbol` is one of + - * // % ~.
Value calculate(Heap& heap, std::string_view symbol, const Value& left, const Value& right);

/// `symbol` is one of == != < <= > >=, "in" and "not in".
bool compare(Heap& heap, std::string_view symbol, const Value& left, const Value& right);

/// `owner.name` tries a method first and then a key, and `owner[key]` the other way round.
Value attributeOf(Heap& heap, const Value& owner, std::string_view name);
Value itemOf(Heap& heap, const Value& owner, const Value& key);

/// A bound that is left out is none.
Value sliceOf(Heap& heap, const Value& owner, const Value& start, const Value& stop, const Value& step);

} // namespace ty::jinja
