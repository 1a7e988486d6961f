#include "engine/kernels/cached_attention.h"

namespace ty::kernels {

struct CachedAttention::Sample {
    const CachedAttentionOperands* operands;
    Size firstRow;
    Size firstPosition;
    Rows<const float> keys; ///< A row for each head of the cache.
    Rows<const float> values;
    Rows<float> packed; ///< For each of those heads, a chunk of keys and then its values, chunk after chunk.
    Rows<float> result;
};

void CachedAttention::takeQuery(const Sample& sample, Size head, Size token, float* query) const {
    copyRotated(sizes_, *sample.operands, sample.firstPosition + token,
                sample.operands->queries.at(sample.firstRow + token, head * sizes_.width), query);
    std::transform(query, query + sizes_.width, query, [scale = sizes_.scale](float x) { return x * scale; });
}

void CachedAttention::attendInPlace(const Sample& sample, Size head, Size token, float* scratch) const {
    const KernelTable& table = *processor_.table;
    const Size cacheHead = head / (sizes_.heads / sizes_.cacheHeads);
    const Size first = sizes_.firstKeyFor(sample.firstPosition + token);
    const Size count = sample.firstPosition + token + 1 - first;
    float* scores = scratch + paddedWidth();

    takeQuery(sample, head, token, scratch);
    table.dotRows(scratch, sample.keys.at(cacheHead, first * sizes_.width), count, sizes_.width, scores);
    table.softmax({scores, count}, {scores, count}, 1, count);
    table.weighRows(scores, sample.values.at(cacheHead, first * sizes_.width), count, sizes_.width,
                    sample.result.at(token, head * sizes_.width));
}

void CachedAttention::packChunk(const Sample& sample, Size cacheHead, Size firstKey) const {
    const Size width = sizes_.width;
    const Size count = std::min(stripWidth, sample.firstPosition + sizes_.tokens - firstKey);
    float* keys = sample.packed.at(cacheHead, 2 * firstKey * paddedWidth());
    processor_.table->packStrip({sample.keys.at(cacheHead, firstKey * width), 1, width}, width, count, keys);
    for (Size column = 0; column < width; column += stripWidth)
        processor_.table->packStrip({sample.values.at(cacheHead, firstKey * width + column), width, 1}, count,
                                    std::min(stripWidth, width - column),
                                    keys + stripWidth * (paddedWidth() + column));
}

void CachedAttention::attendPacked(const Sample& sample, Size head, Size firstToken, float* scratch) const {
    const KernelTable& table = *processor_.table;
    const Size width = sizes_.width;
    const Size rows = std::min(queriesAtOnce(), sizes_.tokens - firstToken);
    const Size position = sample.firstPosition + firstToken;
    const Size begin = sizes_.firstKeyFor(position) / stripWidth * stripWidth;
    const Size end = std::min(roundedUp(position + rows, stripWidth), sample.firstPosition + sizes_.tokens);
    const Rows<float> queries{scratch, paddedWidth()};
    const Rows<float> scores{queries.at(queriesAtOnce()), roundedUp(end, widestVector)};
    const Rows<float> chunks{sample.packed.at(head / (sizes_.heads / sizes_.cacheHeads)), 2 * paddedWidth()};

    for (Size row = 0; row < rows; ++row)
        takeQuery(sample, head, firstToken + row, queries.at(row));
    for (Size key = begin; key < end; key += stripWidth)
        table.multiply({.left = queries.readOnly(),
                        .rows = rows,
                        .depth = width,
                        .right = chunks.at(key),
                        .columns = std::min(stripWidth, end - key),
                        .result = scores.from(0, key)});
    for (Size row = 0; row < rows; ++row) {
        const Size first = sizes_.firstKeyFor(position + row);
        const Size after = position + row + 1;
        table.softmax(scores.from(row, first).readOnly(), scores.from(row, first), 1, after - first);
        std::fill(scores.at(row, begin), scores.at(row, first), 0.F);
        std::fill(scores.at(row, after), scores.at(row, end), 0.F);
    }
    for (Size key = begin; key < end; key += stripWidth) {
        for (Size column = 0; column < width; column += stripWidth)
            table.multiply({.left = scores.from(0, key).readOnly(),
                            .rows = rows,
                            .depth = std::min(stripWidth, end - key),
                            .right = chunks.at(key, stripWidth * (paddedWidth() + column)),
                            .columns = std::min(stripWidth, width - column),
                            .result = sample.result.from(firstToken, head * width + column),
                            .accumulates = key > begin});
    }
}

void CachedAttention::operator()(const CachedAttentionOperands& operands, float* scratch) const {
    const Size headSize = sizes_.presentRoom * sizes_.width;
    const Size blocks = partsOf(sizes_.tokens, queriesAtOnce());
    for (Size index = 0; index < sizes_.batch; ++index) {
        const Size firstRow = index * sizes_.tokens;
        const Size firstHead = index * sizes_.cacheHeads;
        const Sample sample{&operands,
                            firstRow,
                            appendToCache(sizes_, operands, index),
                            {operands.presentKeys + firstHead * headSize, headSize},
                            {operands.presentValues + firstHead * headSize, headSize},
                            {scratch + processor_.threads * threadScratch(), packedHeadSize()},
                            Rows<float>{operands.result, sizes_.heads * sizes_.width}.from(firstRow)};

        const Size chunks = packsCache() ? partsOf(sample.firstPosition + sizes_.tokens, stripWidth) : 0;
        forEachTask(sizes_.cacheHeads * chunks, processor_.threads,
                    [&](Size task, int) { packChunk(sample, task / chunks, task % chunks * stripWidth); });
        forEachTask(sizes_.heads * blocks, processor_.threads, [&](Size task, int thread) {
            float* own = scratch + thread * threadScratch();
            if (packsCache())
                attendPacked(sample, task / blocks, task % blocks * queriesAtOnce(), own);
            else
                attendInPlace(sample, task / blocks, task % blocks, own);
        });
    }
}

} // namespace ty::kernels
