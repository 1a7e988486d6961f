#pragma once

#include "engine/formats/json.h"
#include "engine/text/piece.h"

#include <memory>

struct re_pattern_buffer;

namespace ty::tokenizing {

/// A compiled Oniguruma expression. Copies share it, and any thread may search with it.
class Pattern {
public:
    using MatchSink = std::function<void(std::size_t begin, std::size_t end)>;

    static Pattern regex(std::string_view source) { return {source, false}; }
    static Pattern literal(std::string_view text) { return {text, true}; }

    /// Reads the "pattern" of a step, which is a "Regex" or a "String".
    static Pattern of(const Json& step);

    /// Empty text has no matches. Throws Error if the search backtracks too much.
    void forEachMatch(std::string_view text, const MatchSink& take) const;

    void replace(Piece piece, std::string_view content, PieceWriter& writer) const;

private:
    Pattern(std::string_view source, bool isLiteral);

    std::shared_ptr<re_pattern_buffer> compiled_;
};

} // namespace ty::tokenizing
