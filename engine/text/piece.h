#pragma once

#include "engine/core/error.h"
#include "engine/text/bounds.h"
#include "engine/text/utf8.h"

namespace ty::tokenizing {

/// A stretch of text on its way to the model.
struct Piece {
    std::string_view text;

    /// How many bytes at the start stem from the first character of the user's text. Metaspace can be told to
    /// mark only pieces that start there, and no other step needs to know where a piece came from.
    std::size_t leadBytes = 0;

    Piece slice(std::size_t begin, std::size_t end) const {
        return {text.substr(begin, end - begin), std::clamp(leadBytes, begin, end) - begin};
    }
};

using PieceSink = std::function<void(Piece)>;

inline void requireAllowedGrowth(std::size_t bytes, std::size_t allowed) {
    if (bytes > allowed)
        fail("the tokenizer makes the text more than {} times as long, or longer than {} MiB",
             maxGrowthFactor, maxGrownBytes >> 20U);
}

/// Builds the text that replaces a piece. `isLead` says that an addition stems from the piece's lead bytes.
class PieceWriter {
public:
    explicit PieceWriter(std::size_t allowed = maxGrownBytes) : allowed_(allowed) {}

    void add(std::string_view text, bool isLead) {
        text_ += text;
        noteAddition(isLead);
    }

    void add(char32_t code, bool isLead) {
        appendCode(text_, code);
        noteAddition(isLead);
    }

    void add(Piece piece) {
        if (piece.leadBytes > 0)
            leadBytes_ = text_.size() + piece.leadBytes;
        add(piece.text, false);
    }

    /// Valid until the next addition.
    Piece piece() const { return {text_, leadBytes_}; }

private:
    void noteAddition(bool isLead) {
        requireAllowedGrowth(text_.size(), allowed_);
        if (isLead)
            leadBytes_ = text_.size();
    }

    std::string text_;
    std::size_t leadBytes_ = 0;
    std::size_t allowed_;
};

} // namespace ty::tokenizing
