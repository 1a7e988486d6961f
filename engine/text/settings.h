#pragma once

#include "engine/formats/json.h"

#include <nlohmann/json.hpp>

/// Reads the objects of a tokenizer.json. Callers run inside `readingJson`.
namespace ty::tokenizing {

/// Null if the key is missing or its value is null.
const Json* findSetting(const Json& object, const char* key);

template <class T>
T setting(const Json& object, const char* key) {
    const Json& value = object.at(key);
    T result{};
    withErrorContext(key, [&] { readingJson([&] { value.get_to(result); }); });
    return result;
}

template <class T>
T settingOr(const Json& object, const char* key, T fallback) {
    return findSetting(object, key) ? setting<T>(object, key) : std::move(fallback);
}

const Json::array_t& listSetting(const Json& object, const char* key);

/// A string of exactly one code point.
std::string characterSetting(const Json& object, const char* key);

/// The position of the setting's value among `names`.
std::size_t choiceSetting(const Json& object, const char* key, std::initializer_list<std::string_view> names);

/// Throws Error unless the value is from 0 to `maxTokenId`.
std::int32_t readId(const Json& value);

/// The steps of a component, with each Sequence replaced by what it lists under `listKey`.
std::vector<const Json*> stepsOf(const Json& component, const char* listKey);

/// Whether one of those steps has the type.
bool hasStep(const Json& component, const char* listKey, std::string_view type);

[[noreturn]] void refuseType(std::string_view type);

} // namespace ty::tokenizing
