#include "engine/text/pattern.h"

#include "engine/text/settings.h"

namespace ty::tokenizing {

Pattern Pattern::of(const Json& step) {
    const Json& pattern = step.at("pattern");
    return findSetting(pattern, "Regex") ? regex(setting<std::string>(pattern, "Regex"))
                                         : literal(setting<std::string>(pattern, "String"));
}

void Pattern::forEachMatch(std::string_view text, const MatchSink& take) const {
    if (text.empty())
        return;
    RegexSearch search(regex_, text);
    std::size_t position = 0;
    std::size_t lastEnd = std::string_view::npos;
    while (const auto match = search.firstFrom(position)) {
        const auto [begin, end] = *match;
        // An empty match does not count where the last match ended.
        if (end != lastEnd) {
            take(begin, end);
            position = lastEnd = end;
        } else if (position == text.size()) {
            return;
        } else {
            position = nextBoundary(text, position);
        }
    }
}

void Pattern::replace(Piece piece, std::string_view content, PieceWriter& writer) const {
    std::size_t done = 0;
    forEachMatch(piece.text, [&](std::size_t begin, std::size_t end) {
        writer.add(piece.slice(done, begin));
        writer.add(content, piece.leadBytes > 0 && end <= piece.leadBytes);
        done = end;
    });
    writer.add(piece.slice(done, piece.text.size()));
}

} // namespace ty::tokenizing
