#pragma once

#include "engine/text/jinja/value.h"

#include <initializer_list>

/// The filters, tests, methods and functions that a template can call.
namespace ty::jinja {

struct Parameter {
    std::string_view name;
    Value fallback = Value::none();
};

struct Arguments {
    std::string_view callee;
    Values positional;
    std::vector<std::pair<std::string_view, Value>> named;

    /// One value for each parameter. Throws Error for an argument that fits none, or if one of the first
    /// `required` is missing.
    Values bind(std::initializer_list<Parameter> parameters, std::size_t required = 0) const;
};

bool isFilter(std::string_view name);
bool isTest(std::string_view name);
bool isFunction(std::string_view name);

/// These call what `arguments.callee` names.
Value applyFilter(Heap& heap, const Value& subject, const Arguments& arguments);
bool applyTest(Heap& heap, const Value& subject, const Arguments& arguments);
Value callMethod(Heap& heap, const Value& owner, const Arguments& arguments);
Value callFunction(Heap& heap, const Arguments& arguments);

} // namespace ty::jinja
