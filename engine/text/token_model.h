#pragma once

#include "engine/text/vocabulary.h"

namespace ty::tokenizing {

/// Appends the ids of one piece, which is not empty. It refers to the vocabulary that it was read with.
using TokenModel = std::function<void(std::string_view piece, TokenIds& ids)>;

/// The model's "type", or for an old file the type that its keys imply. Throws Error if it is not supported.
std::string modelTypeOf(const Json& model);

TokenModel readTokenModel(const Json& model, const Vocabulary& vocabulary);

TokenModel readBpe(const Json& model, const Vocabulary& vocabulary);
TokenModel readUnigram(const Json& model, const Vocabulary& vocabulary);
TokenModel readWordPiece(const Json& model, const Vocabulary& vocabulary);

} // namespace ty::tokenizing
