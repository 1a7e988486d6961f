#include "engine/text/added_tokens.h"

#include "engine/text/character_classes.h"
#include "engine/text/settings.h"

namespace ty::tokenizing {
namespace {

bool touchesWord(std::string_view text, std::size_t begin, std::size_t end) {
    return (begin > 0 && isWordCharacter(codeAt(text, previousBoundary(text, begin)))) ||
           (end < text.size() && isWordCharacter(codeAt(text, end)));
}

} // namespace

AddedTokens::AddedTokens(const Json& list, const Vocabulary& vocabulary, const Normalizer& normalizer) {
    if (!list.is_null() && !list.is_array())
        fail("it must be a list");
    std::size_t nextId = vocabulary.entries().size();
    for (const Json& entry : list) {
        // The library checks the id in the file, but numbers new tokens itself.
        readId(entry.at("id"));
        const auto content = setting<std::string>(entry, "content");
        if (content.empty())
            continue;
        const auto known = ids_.contains(content) ? idOf(content) : vocabulary.idOf(content);
        const std::int32_t id = known ? *known : readId(nextId++);
        Token token{content, setting<bool>(entry, "single_word"), setting<bool>(entry, "lstrip"),
                    setting<bool>(entry, "rstrip"), setting<bool>(entry, "normalized")};
        if (token.isNormalized)
            token.spelling = normalizer.normalize({content}, allowedBytes(content.size())).piece().text;
        if (token.spelling.empty())
            fail("normalising leaves nothing of the token with the id {}", id);
        if (setting<bool>(entry, "special"))
            specials_.insert(content);
        ids_[content] = id;
        tokens_.insert_or_assign(id, std::move(token));
    }
    raw_ = trieOf(false);
    normalized_ = trieOf(true);
}

TokenTrie AddedTokens::trieOf(bool isNormalized) const {
    std::vector<TokenTrie::Entry> entries;
    std::set<std::string_view> seen;
    for (const auto& [id, token] : tokens_) {
        if (token.isNormalized != isNormalized)
            continue;
        if (!seen.insert(token.spelling).second)
            fail("two tokens are normalised to '{}'", token.spelling);
        entries.push_back({token.spelling, static_cast<std::int32_t>(id)});
    }
    return TokenTrie(std::move(entries));
}

void AddedTokens::split(Piece piece, bool isNormalized, const PieceSink& takeText,
                        const IdSink& takeId) const {
    const TokenTrie& trie = isNormalized ? normalized_ : raw_;
    const std::string_view text = piece.text;
    std::size_t done = 0;
    std::size_t whitespaceEnd = 0; // Kept so that tokens inside one run of whitespace do not each walk it.
    for (std::size_t position = 0; position < text.size();) {
        const auto match = trie.longestPrefix(text.substr(position));
        if (!match) {
            ++position;
            continue;
        }
        const Token& token = tokens_.at(match->value);
        std::size_t begin = position;
        // The search goes on from here even if the token is rejected, or takes the whitespace after it.
        position += match->length;
        if (token.isSingleWord && touchesWord(text, begin, position))
            continue;
        if (token.stripsLeft)
            begin = done + withoutTrailingWhitespace(text.substr(done, std::max(begin, done) - done)).size();
        if (token.stripsRight)
            whitespaceEnd = skipWhitespace(text, std::max(position, whitespaceEnd));
        if (done < begin)
            takeText(piece.slice(done, begin));
        done = token.stripsRight ? whitespaceEnd : position;
        if (begin < done)
            takeId(match->value);
    }
    if (done < text.size())
        takeText(piece.slice(done, text.size()));
}

std::optional<std::int32_t> AddedTokens::idOf(std::string_view token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::string_view> AddedTokens::tokenOf(std::int64_t id) const {
    const auto found = tokens_.find(id);
    if (found == tokens_.end())
        return {};
    return found->second.spelling;
}

} // namespace ty::tokenizing
