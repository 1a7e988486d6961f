#include "engine/kernels/key_value_cache.h"

#include "engine/core/error.h"

#include <algorithm>

namespace ty::kernels {
namespace {

Size firstPositionOf(const CachedAttentionSizes& sizes, std::int32_t last) {
    const Size first = sizes.isFirstPrompt ? 0 : Size{last} + 1 - sizes.tokens;
    if (first < 0 || first > sizes.pastRoom || first + sizes.tokens > sizes.presentRoom)
        fail("{} new tokens cannot end at position {}, with {} in the cache and room for {}", sizes.tokens,
             last, sizes.pastRoom, sizes.presentRoom);
    if (sizes.rotatedPairs > 0 && first + sizes.tokens > sizes.positions)
        fail("there are {} tokens, and the model's context holds {}", first + sizes.tokens, sizes.positions);
    return first;
}

} // namespace

void copyRotated(const CachedAttentionSizes& sizes, const CachedAttentionOperands& operands, Size position,
                 const float* from, float* to) {
    const Size pairs = sizes.rotatedPairs;
    const Size step = sizes.pairsNeighbours ? 2 : 1;
    const Size gap = sizes.pairsNeighbours ? 1 : pairs;
    for (Size pair = 0; pair < pairs; ++pair) {
        const float cosine = operands.cosines[position * pairs + pair];
        const float sine = operands.sines[position * pairs + pair];
        const float x = from[pair * step];
        const float y = from[pair * step + gap];
        to[pair * step] = x * cosine - y * sine;
        to[pair * step + gap] = y * cosine + x * sine;
    }
    std::copy(from + 2 * pairs, from + sizes.width, to + 2 * pairs);
}

Size appendToCache(const CachedAttentionSizes& sizes, const CachedAttentionOperands& operands, Size sample) {
    const Size first = firstPositionOf(sizes, operands.lastPositions[sample]);
    const Size width = sizes.width;
    for (Size head = 0; head < sizes.cacheHeads; ++head) {
        const Size plane = sample * sizes.cacheHeads + head;
        const auto carriedOver = [&](const float* past, float* present) {
            float* rows = present + plane * sizes.presentRoom * width;
            if (past != present) {
                std::copy_n(past + plane * sizes.pastRoom * width, first * width, rows);
                std::fill(rows + (first + sizes.tokens) * width, rows + sizes.presentRoom * width, 0.F);
            }
            return Rows<float>{rows + first * width, width};
        };
        const Rows<float> keys = carriedOver(operands.pastKeys, operands.presentKeys);
        const Rows<float> values = carriedOver(operands.pastValues, operands.presentValues);
        for (Size token = 0; token < sizes.tokens; ++token) {
            const Size row = sample * sizes.tokens + token;
            copyRotated(sizes, operands, first + token, operands.keys.at(row, head * width), keys.at(token));
            std::copy_n(operands.values.at(row, head * width), width, values.at(token));
        }
    }
    return first;
}

} // namespace ty::kernels
