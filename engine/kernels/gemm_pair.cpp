#include "engine/kernels/gemm_pair.h"

namespace ty::kernels {
namespace {

/// Fewer rows would wait for weights that are not in the core's own cache.
constexpr Size rowsForDistantWeights = 12 * tileHeight;

} // namespace

bool GemmPair::isWorthwhile(int threads, Size rows, Size hidden) {
    return rows >= threads * rowsForDistantWeights && rows * hidden > 2 * threads * cachedFloats;
}

GemmPair::GemmPair(const Processor& processor, Size rows, const PackedShape& first, const PackedShape& second)
    : threads_(processor.threads), rows_(rows), first_(first), second_(second) {
    const bool areCached = first.size() + second.size() <= 2 * cachedFloats;
    blocks_ = roundedUp(partsOf(rows, areCached ? 8 * tileHeight : 16 * tileHeight), threads_);
}

void GemmPair::operator()(Rows<const float> left, const PackedLayer& first, const PackedLayer& second,
                          Rows<float> result, float* scratch) const {
    forEachTask(blocks_, threads_, [&](Size block, int thread) {
        const Size row = startOfPart(block, blocks_, rows_);
        const Size rows = startOfPart(block + 1, blocks_, rows_) - row;
        const Rows<float> hidden{scratch + thread * blockSize(), hiddenStride()};
        first_.multiply(left.from(row), rows, first.packed, hidden, first.epilogue.from(row, 0));
        second_.multiply(hidden.readOnly(), rows, second.packed, result.from(row),
                         second.epilogue.from(row, 0));
    });
}

} // namespace ty::kernels
