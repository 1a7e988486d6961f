#include "engine/kernels/reduction.h"

namespace ty::kernels {

ChainReduction::ChainReduction(const ElementwiseChain& chain, Settings settings)
    : settings_(settings),
      matrices_(chain.matrices()),
      kept_(settings.isDownColumns ? chain.columns : chain.rows),
      reduced_(settings.isDownColumns ? chain.rows : chain.columns) {
    if (settings.isDownColumns) {
        constexpr Size rowsInPlace = 256;
        keptOfPiece_ = std::min(kept_, stripWidth);
        reducedOfPiece_ = chain.onlyReads() ? rowsInPlace : bufferFloats / keptOfPiece_;
    } else {
        reducedOfPiece_ = std::min(reduced_, bufferFloats);
        keptOfPiece_ = bufferFloats / reducedOfPiece_;
    }
    layers_ = partsOf(reduced_, reducedOfPiece_);
}

void ChainReduction::operator()(const ElementwiseChain& chain, float* totals, float* scratch) const {
    const KernelTable& table = *chain.processor.table;
    const float divisor = settings_.averages ? static_cast<float>(reduced_) : 1;
    const Size strips = partsOf(kept_, keptOfPiece_);
    forEachBand(matrices_ * layers_ * strips, chain.processor.threads, [&](Size firstPiece, Size pieces) {
        alignas(64) std::array<float, bufferFloats> buffer; // NOLINT(*-member-init): it is written first
        for (Size index = firstPiece; index < firstPiece + pieces; ++index) {
            const Size layer = index / strips;
            const Size firstKept = index % strips * keptOfPiece_;
            const Size firstReduced = layer % layers_ * reducedOfPiece_;
            ElementwiseChain::Piece piece{layer / layers_, firstKept, firstReduced,
                                          std::min(kept_ - firstKept, keptOfPiece_),
                                          std::min(reduced_ - firstReduced, reducedOfPiece_)};
            if (settings_.isDownColumns)
                piece = {piece.matrix, piece.column, piece.row, piece.columns, piece.rows};
            const auto reduce = settings_.isDownColumns ? table.reduceColumns : table.reduceRows;
            reduce(settings_.kind, chain.compute(piece, {buffer.data(), piece.columns}), piece.rows,
                   piece.columns, layers_ > 1 ? 1 : divisor,
                   (layers_ > 1 ? scratch : totals) + layer * kept_ + firstKept);
        }
    });
    for (Size matrix = 0; layers_ > 1 && matrix < matrices_; ++matrix)
        table.reduceColumns(settings_.kind, {scratch + matrix * layers_ * kept_, kept_}, layers_, kept_,
                            divisor, totals + matrix * kept_);
}

} // namespace ty::kernels
