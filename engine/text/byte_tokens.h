#pragma once

#include "engine/text/piece.h"

/// The two ways in which vocabularies spell bytes.
namespace ty::tokenizing {

/// Writes each byte as the visible character that stands for it in a byte-level vocabulary.
void writeByteLevel(Piece piece, PieceWriter& writer);

/// The bytes that a byte-level token stands for. A token with any other character stands for itself.
std::string bytesOfByteLevel(std::string_view token);

/// "<0x0A>" for a newline, as a vocabulary with byte fallback spells it.
std::string fallbackToken(unsigned char byte);
std::optional<char> byteOfFallbackToken(std::string_view token);

} // namespace ty::tokenizing
