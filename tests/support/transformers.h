#pragma once

#include "tests/support/sketch.h"

namespace ty::test {

enum class TransformerKind : std::uint8_t {
    Bert,    ///< LayerNorm after each sum, and GELU, both spelt out.
    Llama,   ///< RMSNorm before each block, rotary embedding, a cache and SwiGLU.
    Parallel ///< Attention and feed-forward read one norm, as in GPT-J.
};

/// Four tokens and two heads, spelt as exporters do. Only its inputs and outputs have names that say
/// anything.
Sketch smallTransformer(TransformerKind kind, int layers);

} // namespace ty::test
