#include "engine/generate/generation_files.h"

#include "engine/media/sound.h"

#include <nlohmann/json.hpp>

namespace ty {

std::string readSpeech(const Path& path) {
    return withErrorContext(path.string(), [&] {
        std::string content = readFile(path);
        lengthOfSound(content, leastSampleRate); // Its errors then name the file.
        return content;
    });
}

Json toJson(const Generation& result) {
    Integers ids;
    std::ranges::transform(result.tokens, std::back_inserter(ids), &GeneratedToken::id);
    return {{"prompt_tokens", result.prompt},
            {"tokens", ids},
            {"text", result.text()},
            {"first_token_ms", result.firstTokenNs() / 1e6},
            {"prefill_tokens_per_s", result.promptTokensPerSecond()},
            {"decode_tokens_per_s", result.newTokensPerSecond()},
            {"total_ms", static_cast<double>(result.totalNs) / 1e6},
            {"cache_bytes", result.cacheBytes}};
}

std::string describeEarlyEnd(const GenerateJob& job, const Generation& result) {
    if (result.end == GenerationEnd::FullContext)
        return std::format("the model's context of {} is full",
                           formatCount(job.model.contextLength, "token"));
    return result.end == GenerationEnd::MostTokens && !job.ignoresEnd
               ? "the text had not ended; --tokens allows more"
               : "";
}

} // namespace ty
