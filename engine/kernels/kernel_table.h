#pragma once

#include "engine/kernels/block_layout.h"
#include "engine/kernels/picture_window.h"
#include "engine/kernels/post_op.h"

/// The innermost loops, which exist once for each instruction set. None of them starts a thread.
namespace ty::kernels {

/// Kernels work on strips of this many columns, or channels.
inline constexpr Size stripWidth = 64;

/// Packed and scratch rows are padded to a multiple of this many floats, so that any instruction set can read
/// whole vectors.
inline constexpr Size widestVector = 16;

/// The Gemm micro-kernel computes this many rows at once.
inline constexpr Size tileHeight = 6;

/// A strip of packed weights that is this deep fits a core's cache.
inline constexpr Size deepestChunk = 768;

constexpr Size partsOf(Size whole, Size part) { return (whole + part - 1) / part; }
constexpr Size roundedUp(Size size, Size multiple) { return partsOf(size, multiple) * multiple; }

/// result = left · right, where `right` is at most a strip wide.
struct StripGemm {
    Rows<const float> left;
    Size rows = 0;
    Size depth = 0;               ///< The reduction length of each piece.
    const float* right = nullptr; ///< Packed by KernelTable::packStrip.
    Size columns = 0;
    Rows<float> result;
    Epilogue epilogue;
    bool accumulates = false; ///< Adds to what the result holds.
    Size prefetchCount = 0;   ///< The number of floats after `right` to prefetch for the next call.
    Size pieces = 1;          ///< A row of `left` may consist of several pieces, `pieceStride` floats apart.
    Size pieceStride = 0;
    /// If given, it replaces `left`: each piece of each row starts `listedOffset` floats after
    /// listedPieces.at(piece, row).
    Rows<const float* const> listedPieces;
    Size listedOffset = 0;
};

enum class HalfFormat : std::uint8_t { F16, Bf16 };

/// Weights of 16 bits, in rows that are a strip wide.
struct HalfStrip {
    const std::uint16_t* values = nullptr;
    HalfFormat format{};
};

/// The input pixel that each tap of some windows reads.
struct TapSources {
    Rows<const float* const> list; ///< A row for each tap, and a column for each window.
    Size taps = 0;
    Size pixels = 0;                ///< The number of windows.
    const float* padding = nullptr; ///< What the list has for a tap that misses the input.
};

enum class Pool : std::uint8_t { Maximum, Mean, MeanWithPadding };

/// A depthwise row is computed in groups of this many pixels, so its input must be readable up to the end of
/// the last whole group.
inline constexpr Size depthwiseGroup = 7;

/// One row of a depthwise convolution, for at most a strip of channels.
struct DepthwiseRow {
    const float* const* inputs = nullptr; ///< A padded row for each row of the kernel.
    /// The stride in floats between pixels, and between the weights' taps.
    Size inputStride = 0;
    const float* weights = nullptr;
    Size kernelHeight = 0;
    Size kernelWidth = 0; ///< 3, 5 or 7
    Size stride = 1;      ///< 1 or 2
    Size pixels = 0;
    Size channels = 0;
    Rows<float> result;
    Epilogue epilogue;
};

/// The interpolation points of the Winograd transforms are zero, infinity, ±nearPoint and ±farPoint. These
/// lose less precision than the customary ±1 and ±2. Tiles of side 2 use ±1 instead.
inline constexpr float nearPoint = 0.625F;
inline constexpr float farPoint = 1.5F;

/// A square of results, of side 2 or 4, and the input around it.
struct WinogradTile {
    Size side = 0;
    Size channels = 0;
    Rows<float> points; ///< The transformed tile: a row for each of its (side + 2)² points.
};

/// The number of filter taps whose gradient sums stay in registers together.
inline constexpr Size tapsAtOnce = 9;

struct RowNorm {
    Size length = 0;
    const float* scale = nullptr;
    const float* bias = nullptr; ///< May be null.
    float epsilon = 0;
    bool centres = true;
};

/// One term of a weighted sum, along one side of a picture.
struct Tap {
    Size offset = 0;
    float weight = 0;
};

struct KernelTable {
    const char* name = nullptr;
    Size lanes = 0; ///< The floats in a vector.

    /// Fills `depth` × `columns` floats, the columns rounded up to the widest vector.
    void (*packStrip)(Strided right, Size depth, Size columns, float* packed) = nullptr;
    void (*multiply)(const StripGemm&) = nullptr;

    /// `from` may be `to`.
    void (*apply)(const PostOp&, Rows<const float> from, Rows<float> to, Size rows, Size columns) = nullptr;
    void (*copy)(Strided from, Rows<float> to, Size rows, Size columns) = nullptr;
    void (*convolveRow)(const DepthwiseRow&) = nullptr;

    /// `weights` has a row of `channels` floats for each tap.
    void (*weighTaps)(const TapSources&, Size channels, const float* weights, Rows<float> result,
                      const Epilogue&) = nullptr;
    void (*poolTaps)(const TapSources&, Size channels, Pool, float* result) = nullptr;

    /// `pixels` points to each input pixel of the tile, row by row.
    void (*transformInput)(const WinogradTile&, const float* const* pixels) = nullptr;

    /// Writes the first `height` × `width` results, in a picture that is `pictureWidth` wide.
    void (*transformOutput)(const WinogradTile&, Size height, Size width, Size pictureWidth,
                            Rows<float> result, const Epilogue&) = nullptr;

    /// `from` may be `to`.
    void (*softmax)(Rows<const float> from, Rows<float> to, Size rows, Size columns) = nullptr;
    void (*normalise)(const RowNorm&, const float* from, float* to, Size rows) = nullptr;

    /// Gives the sum of each row, over the divisor.
    void (*sumAlongRows)(const float* from, Size rows, Size columns, float divisor, float* sums) = nullptr;

    /// sums = scale × the sum of the rows.
    void (*sumRows)(Rows<const float> from, Size rows, Size columns, float scale, float* sums) = nullptr;
    void (*sumSquaredDistances)(Rows<const float> from, Size rows, Size columns, const float* means,
                                float* sums) = nullptr;

    /// to = (from − means) × factors, and then an epilogue that has a bias.
    void (*standardise)(Rows<const float> from, const float* means, const float* factors, Rows<float> to,
                        Size rows, Size columns, const Epilogue&) = nullptr;

    /// to = the sum over the taps of weight × the `length` floats at from + offset.
    void (*blend)(const float* from, std::span<const Tap> taps, Size length, float* to) = nullptr;
    /// Adds one picture's share to the gradients of `tapsAtOnce` taps, for all filters. `toBias` may be null.
    void (*addTapSums)(const PictureWindow&, Size filters, const Size* offsets, const float* padded,
                       const float* gradOutput, float* toTaps, float* toBias) = nullptr;

    /// Rounds one row of `depth` floats.
    void (*roundToBytes)(const BlockLayout&, const float* from, Size depth, const ByteRows& to) = nullptr;
    void (*multiplyBlocks)(const BlockLayout&, const BlockStrip&) = nullptr;

    /// These read `count` rows of `width` floats, with nothing between them.
    void (*dotRows)(const float* query, const float* rows, Size count, Size width, float* products) = nullptr;
    void (*weighRows)(const float* weights, const float* rows, Size count, Size width,
                      float* result) = nullptr;

    /// Writes what packStrip would for those values.
    void (*widenStrip)(HalfStrip right, Size depth, Size columns, float* packed) = nullptr;
    /// For few rows of one piece, which do not accumulate. `right` replaces the product's own.
    void (*multiplyHalves)(const StripGemm& product, HalfStrip right) = nullptr;
};

/// The kernels for the best instruction set that this CPU has and whose vectors hold at most `widestLanes`
/// floats. Null below AVX2.
const KernelTable* kernelTable(int widestLanes);

/// Microbenchmarks that do only arithmetic, or only memory reads. Their speeds are the roofline's ceilings.
struct Probes {
    /// Enough independent sums to hide the latency of two multiply-add units, and few enough for 16
    /// registers.
    static constexpr Size sums = 12;

    Size lanes = 0;
    /// Each round is one multiply-add on each lane of each sum.
    float (*multiplyAndAdd)(float seed, Size rounds) = nullptr;
    /// `count` must be a multiple of sums × lanes.
    float (*readAll)(const float* values, Size count) = nullptr;
};

Probes probes(int widestLanes);

} // namespace ty::kernels
