#include "engine/kernels/gemm.h"

namespace ty::kernels {

PackedShape::PackedShape(const KernelTable& table, Size depth, Size columns)
    : kernels_(&table),
      depth_(depth),
      columns_(columns),
      chunkDepth_(roundedUp(partsOf(depth, partsOf(depth, deepestChunk)), widestVector)) {}

void PackedShape::pack(Strided matrix, float* packed, int threads) const {
    forEachTask(strips(), threads, [&](Size strip, int) {
        const Size width = widthOf(strip);
        for (Size first = 0; first < depth_; first += chunkDepth_) {
            Strided chunk = matrix;
            chunk.data += first * matrix.rowStride + strip * stripWidth * matrix.columnStride;
            kernels_->packStrip(chunk, std::min(chunkDepth_, depth_ - first), width,
                                packed + strip * stripWidth * depth_ +
                                    first * roundedUp(width, widestVector));
        }
    });
}

void PackedShape::multiplyStrip(Rows<const float> left, Size rows, const float* packed, Size strip,
                                Rows<float> result, const Epilogue& epilogue, bool prefetchesNext) const {
    multiplyStrip({.left = left, .rows = rows, .result = result, .epilogue = epilogue}, packed, strip,
                  prefetchesNext ? size() : 0);
}

void PackedShape::multiplyStrip(StripGemm product, const float* packed, Size strip, Size readable) const {
    const Epilogue last = product.epilogue;
    product.columns = widthOf(strip);
    Size offset = strip * stripWidth * depth_;
    for (Size first = 0; first < depth_; first += chunkDepth_) {
        product.depth = std::min(chunkDepth_, depth_ - first);
        product.right = packed + offset;
        offset += product.depth * roundedUp(product.columns, widestVector);
        product.epilogue = first + product.depth == depth_ ? last : Epilogue();
        product.prefetchCount = std::min(chunkDepth_ * stripWidth, readable - offset);
        kernels_->multiply(product);
        product.left = product.left.from(0, product.depth);
        product.listedOffset += product.depth;
        product.accumulates = true;
    }
}

void PackedShape::multiply(Rows<const float> left, Size rows, const float* packed, Rows<float> result,
                           const Epilogue& epilogue) const {
    for (Size column = 0; column < columns_; column += stripWidth)
        multiplyStrip(left, rows, packed, column / stripWidth, result.from(0, column),
                      epilogue.from(0, column), true);
}

Gemm::Gemm(const Processor& processor, Size rows, const PackedShape& weights)
    : threads_(processor.threads),
      rows_(rows),
      weights_(weights),
      sharesWeights_(rows > weights.columns() ||
                     (rows >= 4 * tileHeight * threads_ && !dividesIntoStrips(weights.columns(), threads_))) {
    // Weights that stay in the cache allow blocks of few rows, so results are written almost sequentially.
    const Size height = sharesWeights_ && weights.size() <= cachedFloats
                            ? 8 * tileHeight
                            : std::max(2 * cachedFloats / weights.depth(), 16 * tileHeight);
    blocks_ = partsOf(rows, height);
    // Make enough tasks to balance the threads, if there are enough rows.
    const Size wantedTasks = threads_ > 1 ? 4 * threads_ : 1;
    if (sharesWeights_ || weights.strips() % threads_ != 0 || weights.columns() % stripWidth != 0)
        blocks_ =
            std::max(blocks_, std::min(partsOf(wantedTasks, weights.strips()), rows / (3 * tileHeight)));
    if (sharesWeights_ && rows >= threads_ * tileHeight)
        blocks_ = roundedUp(blocks_, threads_);
}

void Gemm::operator()(Rows<const float> left, const float* packed, Rows<float> result,
                      const Epilogue& epilogue) const {
    const Size strips = weights_.strips();
    const Size tiles = partsOf(rows_, tileHeight);
    forEachTask(blocks_ * strips, threads_, [&](Size task, int) {
        const Size block = sharesWeights_ ? task / strips : task % blocks_;
        const Size strip = sharesWeights_ ? task % strips : task / blocks_;
        const Size first = startOfPart(block, blocks_, tiles) * tileHeight;
        const Size end = std::min(startOfPart(block + 1, blocks_, tiles) * tileHeight, rows_);
        if (end > first)
            weights_.multiplyStrip(left.from(first), end - first, packed, strip,
                                   result.from(first, strip * stripWidth),
                                   epilogue.from(first, strip * stripWidth), true);
    });
}

} // namespace ty::kernels
