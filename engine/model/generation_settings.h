#pragma once

#include "engine/model/metadata.h"

#include <array>

namespace ty {

/// In a text, the place of a token that the model is to choose.
inline constexpr std::int64_t freePlace = -1;
/// The model's files ask for a language by a name that is no token's.
inline constexpr std::int64_t unknownLanguage = -2;

/// Whisper's settings, which the operator TranscriptRules describes.
struct SpeechSettings {
    Integers languages;
    Integers suppressed;
    Integers suppressedFirst;
    std::optional<std::int64_t> noTimestamps; ///< Empty for a model that takes no speech.
    std::optional<std::int64_t> latestStart;

    bool operator==(const SpeechSettings&) const = default;
};

/// What a language model needs besides its graph. They are among the model's properties, so documents and
/// exports keep them.
struct GenerationSettings {
    Integers endTokens;
    std::int64_t contextLength = 0; ///< Zero if it is not known.
    std::string chatTemplate;
    /// How they are spelt, by the names that a template uses.
    std::map<std::string, std::string> specialTokens;
    /// The tokens that the decoder of an encoder-decoder starts from. Whisper's language may be `freePlace`
    /// or `unknownLanguage`.
    Integers opening;
    SpeechSettings speech;

    bool operator==(const GenerationSettings&) const = default;
};

inline constexpr std::array specialTokenNames{"bos_token", "eos_token", "unk_token", "pad_token"};

inline constexpr auto openingKey = "opening_token_ids";
inline constexpr auto chatTemplateKey = "chat_template";

/// The property that says why the settings beside a model could not be read.
inline constexpr std::string_view generationDoubtKey = "generation_doubt";

/// Throws Error for that doubt, and for a property that is malformed.
GenerationSettings generationSettingsOf(const Metadata& metadata);

bool writesText(const Metadata& metadata);

/// Zero if the model states none that can be read.
std::int64_t contextLengthOf(const Metadata& metadata);

/// Properties that the model has already stay as they are.
void addGenerationSettings(Metadata& metadata, const GenerationSettings& settings);

} // namespace ty
