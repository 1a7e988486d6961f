#pragma once

#include "engine/core/text.h"

#include <memory>
#include <span>

namespace ty {

struct Encoding {
    std::vector<std::int64_t> ids;
    std::vector<std::int64_t> typeIds;
    bool isTruncated = false;
};

struct EncodeOptions {
    bool addsSpecialTokens = true;

    /// Counts special tokens. It replaces the length of the file's truncation, whose strategy and direction
    /// stay. Without those, the longer text loses its end. If this is unset, the file's truncation applies.
    std::optional<std::int64_t> maxLength;
};

/// A Hugging Face tokenizer.json, which gives the same ids as their `tokenizers` library. Copies share their
/// immutable state, and every method is safe from any thread.
class Tokenizer {
public:
    /// Throws Error for a malformed file, and for a part that is not supported, which it names.
    explicit Tokenizer(std::string_view json);

    /// Never pads. Throws Error for invalid UTF-8, with the byte's offset.
    Encoding encode(std::string_view text, std::optional<std::string_view> pair = {},
                    const EncodeOptions& options = {}) const;

    /// Gives valid UTF-8, and skips ids that the vocabulary lacks. Throws Error if the file's decoder is not
    /// supported.
    std::string decode(std::span<const std::int64_t> ids, bool skipsSpecialTokens = true) const;

    /// The normalised and pre-tokenized pieces of the text, as the model gets them. Added tokens are left
    /// out.
    Texts piecesOf(std::string_view text) const;

    /// The vocabulary's spelling of a token, for a label. A byte-level token is turned back into its text,
    /// with \xNN for incomplete UTF-8. It is empty for an id that the vocabulary lacks.
    std::string labelOf(std::int64_t id) const;

    std::optional<std::int64_t> idOf(std::string_view token) const;

    /// From the file's "padding", or else an added special token that is spelt [PAD] or <pad>.
    std::optional<std::int64_t> padId() const;

    /// The highest id plus one.
    std::int64_t size() const;

private:
    struct Parts;
    std::shared_ptr<const Parts> parts_;
};

/// A tokenizer.json in which every code point is a token, whose id is its position in `vocabulary`. The first
/// piece is the unknown token.
std::string characterTokenizerJson(const Texts& vocabulary);

/// A tokenizer.json of lower-case words and punctuation, split as BERT does, whose ids are their positions in
/// `vocabulary`. That must start with "[PAD]" and the unknown token "[UNK]", or be empty if only
/// `piecesOf` is needed.
std::string wordTokenizerJson(const Texts& vocabulary);

} // namespace ty
