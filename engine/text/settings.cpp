#include "engine/text/settings.h"

#include "engine/core/text.h"
#include "engine/text/bounds.h"
#include "engine/text/utf8.h"

namespace ty::tokenizing {
namespace {

/// The parser's limit on nesting bounds this recursion.
void collectSteps(const Json& component, const char* listKey, std::vector<const Json*>& steps) {
    if (setting<std::string>(component, "type") == "Sequence") {
        for (const Json& step : listSetting(component, listKey))
            collectSteps(step, listKey, steps);
    } else if (steps.size() == maxSteps) {
        fail("it has more than {} steps", maxSteps);
    } else {
        steps.push_back(&component);
    }
}

} // namespace

const Json* findSetting(const Json& object, const char* key) {
    if (!object.is_object())
        fail("expected an object, but found a JSON {}", object.type_name());
    const auto found = object.find(key);
    return found == object.end() || found->is_null() ? nullptr : &*found;
}

const Json::array_t& listSetting(const Json& object, const char* key) {
    const Json& value = object.at(key);
    if (!value.is_array())
        fail("'{}' must be a list", key);
    return value.get_ref<const Json::array_t&>();
}

std::string characterSetting(const Json& object, const char* key) {
    auto text = setting<std::string>(object, key);
    if (countCodes(text) != 1)
        fail("'{}' must be one character", key);
    return text;
}

std::size_t choiceSetting(const Json& object, const char* key,
                          std::initializer_list<std::string_view> names) {
    const auto name = setting<std::string>(object, key);
    const auto* found = std::ranges::find(names, name);
    if (found == names.end())
        fail("the {} '{}' is not one of {}", key, name, join(names, ", "));
    return found - names.begin();
}

std::int32_t readId(const Json& value) {
    const auto id = value.get<std::int64_t>();
    if (id < 0 || id > maxTokenId)
        fail("the id {} is not from 0 to {}", id, formatCount(maxTokenId));
    return static_cast<std::int32_t>(id);
}

std::vector<const Json*> stepsOf(const Json& component, const char* listKey) {
    std::vector<const Json*> steps;
    if (!component.is_null())
        collectSteps(component, listKey, steps);
    return steps;
}

bool hasStep(const Json& component, const char* listKey, std::string_view type) {
    return std::ranges::any_of(stepsOf(component, listKey),
                               [&](const Json* step) { return setting<std::string>(*step, "type") == type; });
}

void refuseType(std::string_view type) { fail("the type '{}' is not supported", type); }

} // namespace ty::tokenizing
