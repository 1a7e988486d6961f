#pragma once

#include "engine/text/piece.h"

#include <vector>

namespace ty::tokenizing {

/// SentencePiece's precompiled normalisation: a double-array trie whose leaves point at replacements.
class CharacterMap {
public:
    explicit CharacterMap(std::string_view base64);

    /// Throws Error if the text leads to a damaged part of the trie.
    void write(Piece piece, PieceWriter& writer) const;

private:
    std::uint32_t unitAt(std::size_t index) const;

    /// The replacement of the shortest key that `text` starts with. The library puts it in place of all of
    /// `text`, even if the key is shorter.
    std::optional<std::string_view> find(std::string_view text) const;

    std::vector<std::uint32_t> units_;
    std::string replacements_; ///< Each ends with a zero byte.
};

} // namespace ty::tokenizing
