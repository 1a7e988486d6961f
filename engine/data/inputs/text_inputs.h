#pragma once

#include "engine/data/inputs/feed.h"
#include "engine/text/tokenizer.h"

/// From a sentence to all the inputs of a text model. Throws Error.
namespace ty {

/// What an Input takes of a tokenized text.
enum class TokenRole : std::uint8_t { Ids, Mask, Types, Places, Count };

/// The Input with a tokenizer or phonemes takes the ids. The others are known by the names that transformers
/// and Piper give them. Empty for any other Input.
std::optional<TokenRole> tokenRoleOf(const Node& input);

/// The first Input that has a tokenizer or phonemes, or null.
const Node* textInputOf(const Graph& graph);

/// Turns text into the ids that one Input takes.
class TextEncoder {
public:
    /// The Input must have a tokenizer or phonemes.
    explicit TextEncoder(Node input);

    /// `texts` is one sentence or a pair. The result is no longer than the Input allows.
    Encoding encode(const Texts& texts) const;

    /// Empty where the Input leaves its length open.
    std::optional<std::int64_t> fixedLength() const;

    /// Null for an Input of phonemes.
    const Tokenizer* tokenizer() const { return tokenizer_ ? &*tokenizer_ : nullptr; }

    /// The value for an Input of this role, with a batch axis of 1, padded to `length`.
    Tensor valueFor(TokenRole role, const Encoding& encoding, std::int64_t length) const;

    /// The text of each id in the first row.
    Texts labelsOf(const Tensor& ids) const;

private:
    Node input_;
    std::optional<Tokenizer> tokenizer_;
};

struct TextInputs {
    NamedInputs tensors;
    std::string remark; ///< Says so if the text was cut short.
};

/// The values of every Input that follows from the text.
TextInputs inputsForText(const Graph& graph, const Texts& texts);

} // namespace ty
