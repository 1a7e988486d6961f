#pragma once

#include "engine/text/tokenizer.h"
#include "engine/text/truncation.h"

#include <array>

namespace ty::tokenizing {

/// Joins one or two texts with special tokens, and gives each token its type.
class PostProcessor {
public:
    /// A special token, or one of the texts.
    struct Item {
        bool isText;
        std::int32_t value; ///< The token's id, or the text's position
        std::int32_t typeId;
    };

    PostProcessor() = default;
    explicit PostProcessor(const Json& component);

    std::size_t specialCount(std::size_t textCount, bool addsSpecialTokens) const;
    Encoding join(std::span<const TokenizedText> texts, bool addsSpecialTokens) const;
    std::int64_t highestId() const;

private:
    /// What the steps make of one text and of two, without and with special tokens.
    std::array<std::array<std::vector<Item>, 2>, 2> layouts_;
};

} // namespace ty::tokenizing
