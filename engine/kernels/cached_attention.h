#pragma once

#include "engine/kernels/key_value_cache.h"
#include "engine/kernels/parallel.h"

namespace ty::kernels {

/// Its work follows the positions that a run gives, and not the room in the cache.
class CachedAttention {
public:
    CachedAttention(const Processor& processor, const CachedAttentionSizes& sizes)
        : processor_(processor), sizes_(sizes) {}

    Size scratchSize() const { return processor_.threads * threadScratch() + packedSize(); }

    void operator()(const CachedAttentionOperands& operands, float* scratch) const;

private:
    struct Sample;

    /// Packing the cache pays only if enough queries read it.
    bool packsCache() const { return sizes_.tokens >= tileHeight; }
    Size queriesAtOnce() const { return packsCache() ? 4 * tileHeight : 1; }
    Size paddedRoom() const { return roundedUp(sizes_.presentRoom, stripWidth); }
    Size paddedWidth() const { return roundedUp(sizes_.width, widestVector); }
    Size threadScratch() const { return queriesAtOnce() * (paddedWidth() + paddedRoom()); }
    Size packedHeadSize() const { return 2 * paddedRoom() * paddedWidth(); }
    Size packedSize() const { return packsCache() ? sizes_.cacheHeads * packedHeadSize() : 0; }

    void takeQuery(const Sample& sample, Size head, Size token, float* query) const;
    void attendInPlace(const Sample& sample, Size head, Size token, float* scratch) const;
    void packChunk(const Sample& sample, Size cacheHead, Size firstKey) const;
    void attendPacked(const Sample& sample, Size head, Size firstToken, float* scratch) const;

    Processor processor_;
    CachedAttentionSizes sizes_;
};

} // namespace ty::kernels
