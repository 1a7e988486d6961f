#pragma once

#include "engine/core/regex.h"
#include "engine/formats/json.h"
#include "engine/text/piece.h"

namespace ty::tokenizing {

/// The pattern of a tokenizer's step. Copies share it, and any thread may search with it.
class Pattern {
public:
    using MatchSink = std::function<void(std::size_t begin, std::size_t end)>;

    static Pattern regex(std::string_view source) { return {source, RegexSyntax::Oniguruma}; }
    static Pattern literal(std::string_view text) { return {text, RegexSyntax::Literal}; }

    /// Reads the "pattern" of a step, which is a "Regex" or a "String".
    static Pattern of(const Json& step);

    /// Empty text has no matches. Throws Error if the search backtracks too much.
    void forEachMatch(std::string_view text, const MatchSink& take) const;

    void replace(Piece piece, std::string_view content, PieceWriter& writer) const;

private:
    Pattern(std::string_view source, RegexSyntax syntax) : regex_(source, syntax) {}

    Regex regex_;
};

} // namespace ty::tokenizing
