#pragma once

#include "engine/text/tokenizer.h"

namespace ty {

/// Turns tokens into text as they come, in whole characters. How a token is spelt can depend on the one
/// before, so it decodes a short run of them.
class TextStream {
public:
    /// The text continues `before`, so a space at its start is kept.
    TextStream(Tokenizer tokenizer, std::span<const std::int64_t> before);

    /// Empty while a character is incomplete.
    std::string add(std::int64_t id);

    /// What was held back.
    std::string finish();

private:
    Tokenizer tokenizer_;
    std::vector<std::int64_t> run_;
    std::size_t givenTokens_; ///< The tokens at the start of the run whose text has been given.
    std::size_t givenBytes_;
};

} // namespace ty
