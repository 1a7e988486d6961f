#pragma once

#include "engine/text/vocabulary.h"

#include <span>

namespace ty::tokenizing {

/// The ids of one text, before special tokens are put around it.
struct TokenizedText {
    struct Range {
        std::size_t begin;
        std::size_t end;
    };

    TokenIds ids;
    std::vector<Range> pieces; ///< The ids of each piece that the model tokenized
};

struct Truncation {
    enum class Strategy { LongestFirst, OnlyFirst, OnlySecond };

    std::optional<std::int64_t> maxLength;
    Strategy strategy = Strategy::LongestFirst;
    bool cutsStart = false;

    static Truncation of(const Json& component);

    /// Cuts the ids of one or two texts so that they fit with the special tokens, and returns whether any
    /// were lost. Throws Error if the strategy cannot make them fit.
    bool apply(std::span<TokenizedText> texts, std::size_t specialCount) const;
};

} // namespace ty::tokenizing
