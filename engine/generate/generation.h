#pragma once

#include "engine/model/generation_settings.h"
#include "engine/session/session.h"

namespace ty {

inline constexpr std::int64_t usualMostTokens = 256;

/// What is set replaces the setting of the Sample node. Top-k or top-p makes a greedy one draw.
struct SamplingChoices {
    std::optional<float> temperature;
    std::optional<std::int64_t> topK;
    std::optional<float> topP;
    std::optional<float> repetitionPenalty;
    std::optional<std::uint64_t> seed;
};

void applySampling(Node& sample, const SamplingChoices& choices);

struct GenerateJob {
    Graph graph; ///< It gets a generation loop, unless it has one.
    RunSettings settings;
    GenerationSettings model;
    std::string prompt;
    bool isChat = false;  ///< The prompt is a user's message, for the model's chat template.
    std::string sound;    ///< A sound file's content, in place of the prompt.
    std::string language; ///< Of the sound, as a code such as "en". If empty, the model tells.
    Integers keptTokens;  ///< The first new tokens of a text or of one clip, which the model reads but does
                          ///< not choose.
    std::optional<std::int64_t>
        mostTokens; ///< If empty, `usualMostTokens` of a text, or the whole transcript.
    bool ignoresEnd = false;
    SamplingChoices sampling;
    bool isInspected = false; ///< Gives each token's chances, and profiles the prompt and every other token.
    bool measuresBandwidth = false; ///< Of the machine, once the text has ended.
};

struct Alternative {
    std::string label;
    double probability = 0;
};

struct GeneratedToken {
    std::int64_t id = 0;
    std::string text;           ///< The characters that it completes.
    std::int64_t latencyNs = 0; ///< The first token's is for the whole prompt.
    double probability = 0;
    std::vector<Alternative> alternatives;
};

/// What one run of the loop starts from. A text is one passage, and a transcript has one for each clip.
struct Passage {
    std::int64_t firstToken = 0; ///< Among the generation's tokens.
    NamedInputs source;          ///< What an encoder reads.
    Integers prompt;             ///< What the decoder reads in the first iteration.
    Integers opening;            ///< The tokens after that which are no part of the result.
};

enum class GenerationEnd : std::uint8_t { NotYet, EndToken, MostTokens, FullContext };

struct Generation {
    Integers prompt;
    std::vector<GeneratedToken> tokens;
    std::vector<Passage> passages; ///< Only if it is inspected.
    GenerationEnd end = GenerationEnd::NotYet;
    double done = 0;          ///< From 0 to 1.
    std::int64_t totalNs = 0; ///< Also counts the tokens of a transcript that had to be written again.
    std::int64_t cacheBytes = 0;

    double memoryBytesPerSecond = 0; ///< Zero unless it was measured.
    RunConditions conditions;
    std::optional<Profile> promptProfile;
    std::optional<Profile> tokenProfile;

    std::string text() const { return join(tokens, "", &GeneratedToken::text); }

    /// These are zero until there is something to measure. Loading and compiling count in none.
    double firstTokenNs() const { return tokens.empty() ? 0 : static_cast<double>(tokens[0].latencyNs); }
    double promptTokensPerSecond() const;
    double newTokensPerSecond() const;

    /// "128 tokens read at 2,100 a second, 64 written at 310 a second"
    std::string describeSpeed() const;
    /// The bytes a second at which new tokens read the weights and the cache. Empty without a profile.
    std::optional<double> bytesPerSecond() const;
};

/// Gets a Generation that has only the newest token, and a profile or a passage if that is new too.
using TokenListener = std::function<void(const Generation&)>;

/// Throws Error.
Generation runJob(const GenerateJob& job, const TokenListener& onToken);

/// The inputs on which a run of `graph` gives the scores of one token of an inspected generation.
NamedInputs inputsOfToken(const Graph& graph, const Generation& generation, std::size_t token);

} // namespace ty
