#pragma once

#include "engine/text/piece.h"

namespace ty::tokenizing {

enum class NormalForm { Nfc, Nfd, Nfkc, Nfkd };

/// Normalises as Unicode 9 does, which leaves newer characters alone.
void writeNormalForm(NormalForm form, Piece piece, PieceWriter& writer);

} // namespace ty::tokenizing
