#pragma once

#include "engine/text/piece.h"

namespace ty::tokenizing {

/// What becomes of a delimiter.
enum class SplitBehavior { Removed, Isolated, MergedWithPrevious, MergedWithNext, Contiguous };

/// Cuts one piece at its matches, which come in order. If it is inverted, the delimiters are what lies
/// between the matches.
class Splitter {
public:
    Splitter(Piece piece, SplitBehavior behavior, bool isInverted, const PieceSink& take)
        : piece_(piece), behavior_(behavior), isInverted_(isInverted), take_(take) {}

    void addMatch(std::size_t begin, std::size_t end);
    void finish();

private:
    void addStretch(std::size_t end, bool isDelimiter);
    bool joinsPending(bool isDelimiter) const;
    void flush();

    Piece piece_;
    SplitBehavior behavior_;
    bool isInverted_;
    const PieceSink& take_;
    std::size_t pendingBegin_ = 0;
    std::size_t pendingEnd_ = 0;
    bool wasDelimiter_ = false;
};

/// Cuts at each code point that `isDelimiter` accepts.
template <class Test>
void splitAtCodes(Piece piece, const Test& isDelimiter, SplitBehavior behavior, const PieceSink& take) {
    Splitter splitter(piece, behavior, false, take);
    for (std::size_t position = 0; position < piece.text.size();) {
        const std::size_t begin = position;
        if (isDelimiter(takeCode(piece.text, position)))
            splitter.addMatch(begin, position);
    }
    splitter.finish();
}

} // namespace ty::tokenizing
