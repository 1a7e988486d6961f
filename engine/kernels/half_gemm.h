#pragma once

#include "engine/kernels/parallel.h"

#include <optional>
#include <span>

namespace ty::kernels {

/// The format of 16 bits that holds each of these values exactly, if one does.
std::optional<HalfFormat> halfFormatOf(std::span<const float> values);

/// A matrix times weights that are packed in 16 bits. It computes in f32, as Gemm does, but a single row of a
/// large layer waits for memory, and so takes half the time.
class HalfGemm {
public:
    HalfGemm(const Processor& processor, Size rows, Size depth, Size columns)
        : processor_(processor), rows_(rows), depth_(depth), columns_(columns) {}

    Size packedCount() const { return strips() * stripWidth * depth_; }
    Size scratchSize() const { return widensStrips() ? processor_.threads * deepestChunk * stripWidth : 0; }
    void pack(Strided matrix, HalfFormat format, std::uint16_t* packed) const;

    void operator()(Rows<const float> left, HalfStrip packed, Rows<float> result, const Epilogue& epilogue,
                    float* scratch) const;

private:
    Size strips() const { return partsOf(columns_, stripWidth); }
    bool widensStrips() const { return rows_ > 2; }

    Processor processor_;
    Size rows_;
    Size depth_;
    Size columns_;
};

} // namespace ty::kernels
