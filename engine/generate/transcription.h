#pragma once

#include "engine/generate/token_source.h"

namespace ty {

/// Takes a passage, with `firstToken` unset, and then its tokens.
struct PassageListener {
    std::function<void(const Passage&)> begin;
    /// `done` goes from 0 to 1.
    std::function<void(GeneratedToken token, double done)> add;
};

/// Writes the job's sound down as Whisper does. A sound that is longer than one clip gets timestamps, and
/// each clip starts where the last whole sentence of the one before ended. Throws Error.
GenerationEnd transcribe(const GenerateJob& job, const Tokenizer& tokenizer, TokenSource& source,
                         const PassageListener& listener);

} // namespace ty
