#pragma once

#include "engine/model/metadata.h"

#include <array>

namespace ty {

/// What a language model needs besides its graph. They are among the model's properties, so documents and
/// exports keep them.
struct GenerationSettings {
    Integers endTokens;
    std::int64_t contextLength = 0; ///< Zero if it is not known.
    std::string chatTemplate;
    std::map<std::string, std::string>
        specialTokens; ///< How they are spelt, by the names that a template uses.

    bool operator==(const GenerationSettings&) const = default;
};

inline constexpr std::array specialTokenNames{"bos_token", "eos_token", "unk_token", "pad_token"};

inline constexpr auto chatTemplateKey = "chat_template";

/// The property that says why the settings beside a model could not be read.
inline constexpr std::string_view generationDoubtKey = "generation_doubt";

/// Throws Error for that doubt, and for a property that is malformed.
GenerationSettings generationSettingsOf(const Metadata& metadata);

/// Properties that the model has already stay as they are.
void addGenerationSettings(Metadata& metadata, const GenerationSettings& settings);

} // namespace ty
