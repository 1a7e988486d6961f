#pragma once

#include "engine/kernels/post_op.h"

namespace ty::kernels {

/// Causal attention of new tokens over a cache. Several heads of queries share each head of keys and values.
struct CachedAttentionSizes {
    Size batch = 0;
    Size tokens = 0;
    Size heads = 0;
    Size cacheHeads = 0;
    Size width = 0;             ///< Of one head.
    bool isPacked = false;      ///< A row of queries has its keys and values after it.
    Size pastRoom = 0;          ///< The tokens that the given cache has room for.
    Size presentRoom = 0;       ///< The same for the cache that is written.
    bool isFirstPrompt = false; ///< Its tokens start at position 0, even in a sample that is padded.

    Size window = 0; ///< The most keys that a query sees, with its own. Zero for all.
    float scale = 0;

    Size rotatedPairs = 0;
    Size positions = 0;           ///< The rows of the tables of cosines and sines.
    bool pairsNeighbours = false; ///< Otherwise a pair's two values are `rotatedPairs` apart.

    Size firstKeyFor(Size position) const {
        return window > 0 && position >= window ? position + 1 - window : 0;
    }
};

/// Tokens are rows, sample after sample. A cache is batch × head × room × width, and may be written in place.
struct CachedAttentionOperands {
    Rows<const float> queries;
    Rows<const float> keys;
    Rows<const float> values;
    const float* pastKeys = nullptr;
    const float* pastValues = nullptr;
    const std::int32_t* lastPositions = nullptr; ///< Of each sample's last token.
    const float* cosines = nullptr;
    const float* sines = nullptr;

    float* result = nullptr;
    float* presentKeys = nullptr;
    float* presentValues = nullptr;
};

/// Copies one head of the token at `position`, rotated if the attention has a rotary embedding.
void copyRotated(const CachedAttentionSizes& sizes, const CachedAttentionOperands& operands, Size position,
                 const float* from, float* to);

/// Writes one sample's keys and values after those of the past, and returns the position of its first token.
/// Throws Error if they do not fit.
Size appendToCache(const CachedAttentionSizes& sizes, const CachedAttentionOperands& operands, Size sample);

} // namespace ty::kernels
