#pragma once

#include "engine/text/normalizer.h"
#include "engine/text/vocabulary.h"

#include <map>
#include <set>

namespace ty::tokenizing {

/// The tokens that are cut out of a text before it is pre-tokenized.
class AddedTokens {
public:
    using IdSink = std::function<void(std::int64_t)>;

    AddedTokens() = default;
    AddedTokens(const Json& list, const Vocabulary& vocabulary, const Normalizer& normalizer);

    /// Passes on the added tokens and the text between them, in order. `isNormalized` says which of the two
    /// kinds of token to look for.
    void split(Piece piece, bool isNormalized, const PieceSink& takeText, const IdSink& takeId) const;

    std::optional<std::int32_t> idOf(std::string_view token) const;

    /// As it is looked for and decoded, so normalised if it asks for that.
    std::optional<std::string_view> tokenOf(std::int64_t id) const;

    bool isSpecial(std::string_view token) const { return specials_.contains(token); }
    std::int64_t highestId() const { return tokens_.empty() ? -1 : tokens_.rbegin()->first; }

private:
    struct Token {
        std::string spelling;
        bool isSingleWord;
        bool stripsLeft;
        bool stripsRight;
        bool isNormalized;
    };

    TokenTrie trieOf(bool isNormalized) const;

    std::map<std::int64_t, Token> tokens_;
    std::map<std::string, std::int32_t, std::less<>> ids_;
    std::set<std::string, std::less<>> specials_;
    TokenTrie raw_;
    TokenTrie normalized_;
};

} // namespace ty::tokenizing
