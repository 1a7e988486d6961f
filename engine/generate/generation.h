#pragma once

#include "engine/generate/sampler.h"
#include "engine/model/generation_settings.h"
#include "engine/session/session.h"

namespace ty {

struct GenerateJob {
    Graph graph;
    RunSettings settings;
    GenerationSettings model;

    std::string prompt;
    bool isChat = false; ///< The prompt is a user's message, for the model's chat template.
    std::int64_t mostTokens = 256;
    bool ignoresEnd = false;
    Sampling sampling;

    /// Gives each token's chances, and profiles every other token. The prompt is then read once more at the
    /// end.
    bool isInspected = false;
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

enum class GenerationEnd : std::uint8_t { NotYet, EndToken, MostTokens, FullContext };

struct Generation {
    Integers prompt;
    std::vector<GeneratedToken> tokens;
    GenerationEnd end = GenerationEnd::NotYet;
    std::int64_t cacheBytes = 0;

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
};

/// Calls `onToken` after each, with a Generation that has only that token. Throws Error.
Generation runJob(const GenerateJob& job, const std::function<void(const Generation&)>& onToken);

} // namespace ty
