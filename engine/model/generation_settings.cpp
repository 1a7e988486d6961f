#include "engine/model/generation_settings.h"

#include "engine/core/error.h"

namespace ty {
namespace {

constexpr auto contextLengthKey = "context_length";

/// Calls `visit` with each setting that is numbers, and the name of its property.
void forEachNumeric(auto& settings, const auto& visit) {
    visit("eos_token_ids", settings.endTokens);
    visit(contextLengthKey, settings.contextLength);
    visit(openingKey, settings.opening);
    visit("language_token_ids", settings.speech.languages);
    visit("suppressed_token_ids", settings.speech.suppressed);
    visit("suppressed_first_token_ids", settings.speech.suppressedFirst);
    visit("no_timestamps_token_id", settings.speech.noTimestamps);
    visit("latest_first_timestamp", settings.speech.latestStart);
}

void assign(Integers& setting, const Integers& numbers) { setting = numbers; }
void assign(auto& setting, const Integers& numbers) { setting = numbers[0]; }

Integers listOf(const Integers& setting) { return setting; }
Integers listOf(std::optional<std::int64_t> setting) { return setting ? Integers{*setting} : Integers(); }
Integers listOf(std::int64_t setting) { return setting > 0 ? Integers{setting} : Integers(); }

} // namespace

GenerationSettings generationSettingsOf(const Metadata& metadata) {
    if (const std::string doubt = metadata.model.property(generationDoubtKey); !doubt.empty())
        fail("{}", doubt);
    GenerationSettings settings{.chatTemplate = metadata.model.property(chatTemplateKey)};
    forEachNumeric(settings, [&](const char* key, auto& setting) {
        const std::int64_t least = std::string_view(key) == openingKey ? unknownLanguage : 0;
        Integers numbers;
        for (const std::string& word : split(metadata.model.property(key), ',')) {
            if (numbers.emplace_back(parseNumber<std::int32_t>(word).value_or(least - 1)) < least)
                fail("the model's property {} cannot hold '{}'", key, word);
        }
        if (!numbers.empty())
            assign(setting, numbers);
    });
    for (const char* name : specialTokenNames) {
        if (const std::string spelling = metadata.model.property(name); !spelling.empty())
            settings.specialTokens[name] = spelling;
    }
    return settings;
}

bool writesText(const Metadata& metadata) {
    return contextLengthOf(metadata) > 0 || !metadata.model.property(openingKey).empty();
}

std::int64_t contextLengthOf(const Metadata& metadata) {
    return parseNumber<std::uint32_t>(metadata.model.property(contextLengthKey)).value_or(0);
}

void addGenerationSettings(Metadata& metadata, const GenerationSettings& settings) {
    const auto add = [&](const char* key, const std::string& value) {
        if (!value.empty() && metadata.model.property(key).empty())
            metadata.model.properties.emplace_back(key, value);
    };
    forEachNumeric(settings, [&](const char* key, const auto& setting) {
        add(key, join(listOf(setting), ",", [](std::int64_t number) { return std::to_string(number); }));
    });
    add(chatTemplateKey, settings.chatTemplate);
    for (const auto& [name, spelling] : settings.specialTokens)
        add(name.c_str(), spelling);
}

} // namespace ty
