#include "engine/model/generation_settings.h"

#include "engine/core/error.h"

#include <algorithm>

namespace ty {
namespace {

std::string propertyOf(const Metadata& metadata, std::string_view key) {
    const auto& all = metadata.model.properties;
    const auto found = std::ranges::find(all, key, [](const auto& entry) { return entry.first; });
    return found == all.end() ? "" : found->second;
}

Integers numbersInProperty(const Metadata& metadata, std::string_view key) {
    Integers numbers;
    for (const std::string& word : split(propertyOf(metadata, key), ',')) {
        if (numbers.emplace_back(parseNumber<std::int64_t>(word).value_or(-1)) < 0)
            fail("the model's property {} cannot hold '{}'", key, word);
    }
    return numbers;
}

} // namespace

GenerationSettings generationSettingsOf(const Metadata& metadata) {
    if (const std::string doubt = propertyOf(metadata, generationDoubtKey); !doubt.empty())
        fail("{}", doubt);
    const Integers context = numbersInProperty(metadata, "context_length");
    GenerationSettings settings{numbersInProperty(metadata, "eos_token_ids"),
                                context.empty() ? 0 : context[0], propertyOf(metadata, chatTemplateKey)};
    for (const char* name : specialTokenNames) {
        if (const std::string spelling = propertyOf(metadata, name); !spelling.empty())
            settings.specialTokens[name] = spelling;
    }
    return settings;
}

void addGenerationSettings(Metadata& metadata, const GenerationSettings& settings) {
    const auto add = [&](const char* key, const std::string& value) {
        if (!value.empty() && propertyOf(metadata, key).empty())
            metadata.model.properties.emplace_back(key, value);
    };
    add("eos_token_ids", join(settings.endTokens, ",", [](std::int64_t id) { return std::to_string(id); }));
    add("context_length", settings.contextLength > 0 ? std::to_string(settings.contextLength) : "");
    add(chatTemplateKey, settings.chatTemplate);
    for (const auto& [name, spelling] : settings.specialTokens)
        add(name.c_str(), spelling);
}

} // namespace ty
