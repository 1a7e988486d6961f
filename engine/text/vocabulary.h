#pragma once

#include "engine/formats/json.h"
#include "engine/text/token_trie.h"

#include <unordered_map>

namespace ty::tokenizing {

using TokenIds = std::vector<std::int64_t>;

/// The tokens of a model, without the added ones.
class Vocabulary {
public:
    /// Reads an object that maps tokens to ids, or a list of tokens with their scores.
    explicit Vocabulary(const Json& vocab);

    // The entries point into this object.
    Vocabulary(const Vocabulary&) = delete;
    Vocabulary& operator=(const Vocabulary&) = delete;

    std::optional<std::int32_t> idOf(std::string_view token) const;
    std::optional<std::string_view> tokenOf(std::int64_t id) const;

    /// Throws Error if it is missing. A file without its unknown token is of use until a text needs that.
    std::int32_t idOfUnknown(std::string_view token) const;

    /// Appends the byte-fallback tokens of the text, unless one of them is missing.
    bool appendFallback(std::string_view text, TokenIds& ids) const;

    /// In the order of their ids, which are the values.
    const std::vector<TokenTrie::Entry>& entries() const { return entries_; }

private:
    std::vector<std::string> tokens_;
    std::vector<TokenTrie::Entry> entries_;
    std::unordered_map<std::string_view, std::int32_t> ids_;
    std::vector<std::int32_t> fallbackIds_; ///< For each byte, or -1
};

} // namespace ty::tokenizing
