#pragma once

#include "engine/ir/attribute.h"

namespace ty {

/// The ids that a Piper voice takes for some text. The program espeak-ng pronounces it in `voice`, except for
/// what stands between [[ and ]], which is phonemes already. `phonemes` is indexed by id. Throws Error.
Integers phonemeIdsOf(std::string_view text, const std::string& voice, const Texts& phonemes);

} // namespace ty
