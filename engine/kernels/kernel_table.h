#pragma once

#include "engine/kernels/block_layout.h"
#include "engine/kernels/parts.h"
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
    /// `left` has a column for each row of the result, and `right` has plain rows of stripWidth floats.
    bool isTransposed = false;
};

/// The fast inner product's weights are in panels of this many vectors. A pair of terms takes two rows of
/// them, so wider ones would leave too few registers.
inline constexpr Size fipPanelVectors = 2;

/// A row of a left side that is packed for the fast inner product: its terms, and then two numbers. Rows are
/// an odd number of cache lines apart, so those of a tile do not map to the same cache set.
namespace fip_row {
inline constexpr Size unit = deepestChunk;        ///< What the terms were divided by.
inline constexpr Size pairSum = deepestChunk + 1; ///< NaN for a row whose terms must not be paired.
inline constexpr Size stride = deepestChunk + widestVector;
} // namespace fip_row

/// The same two numbers for each column of a strip.
struct FipColumns {
    const float* units = nullptr;
    const float* pairSums = nullptr;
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

enum class Reduction : std::uint8_t { Sum, Maximum, Minimum };

/// A depthwise row is computed in groups of this many pixels.
inline constexpr Size depthwiseGroup = 7;

/// Some rows of a depthwise convolution, or of one in narrow groups, for at most a strip of channels.
struct DepthwiseRows {
    const float* const* inputs = nullptr; ///< Each row from the top of the first window on. Null for padding.
    Size inputStride = 0;                 ///< The floats from one pixel to the next.
    /// A padded row of channels for each row of the kernel, channel of a group, and column of the kernel.
    const float* weights = nullptr;
    SlidingAxis down;
    SlidingAxis across;  ///< Its kernel is 3, 5 or 7, and its stride 1 or 2.
    Size groupWidth = 1; ///< A power of two. Above 1, the kernel must be 3 wide.
    Size rows = 0;
    Size channels = 0;
    Rows<float> result;
    Epilogue epilogue;
    bool prefetches = false; ///< For tensors that are not in the cache.
};

/// A square of results, of side 2 or 4, and the input around it.
struct WinogradTile {
    Size side = 0;
    Size channels = 0;
    Rows<float> points; ///< The transformed tile: a row for each of its (side + 2)² points.
};

/// The results that Winograd's method computes together along one axis.
inline constexpr Size stretchLength = 4;

struct WinogradStretch {
    Size pointCount = 0; ///< 6, 7 or 8
    Size channels = 0;
    Rows<float> points;
};

/// The gates are in ONNX's order: i, o, f, c for an LSTM, and z, r, h for a GRU.
enum class CellKind : std::uint8_t { Lstm, Gru };

/// One sample's rows at one time step. Each has `units` floats, or that many for each gate.
struct CellStep {
    CellKind kind{};
    Size units = 0;
    float* gates = nullptr; ///< What the input adds to them. It is replaced by their activations.
    const float* fromState = nullptr;
    float* hidden = nullptr;
    float* cell = nullptr;
};

struct CellGradients {
    CellKind kind{};
    Size units = 0;
    /// The gates' activations, the hidden state before the step, and then an LSTM's cell before it, or what a
    /// GRU's state adds to its last gate.
    const float* record = nullptr;
    const float* toResult = nullptr; ///< May be null.
    /// These two go from after the step to before it, apart from what flows through the gates.
    float* toHidden = nullptr;
    float* toCell = nullptr;
    float* toGates = nullptr;
    float* toStateGates = nullptr; ///< Only for a GRU, whose state reaches its last gate by another way.
};

/// A row of pooling windows that follow each other without gaps, over a dense picture.
struct WindowRow {
    const float* input = nullptr;
    Size channels = 0;
    Size inputWidth = 0;
    Size height = 0; ///< Of a window.
    Size width = 0;
    Size windows = 0; ///< The pixels after them belong to none.
};

/// For each channel, a batch norm's gradient is gradOutput × scale + (input − mean) × slope + shift.
struct NormGradientTerms {
    const float* scales = nullptr;
    const float* means = nullptr;
    const float* slopes = nullptr;
    const float* shifts = nullptr;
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

    /// Sums the magnitudes in each row of a panel, each over the mean of its column.
    void (*measureRows)(Rows<const float> panel, Size depth, float* sizes) = nullptr;
    /// Scales a panel's rows, and then its columns to about 1. False if a column is not dense.
    bool (*balancePanel)(Rows<float> panel, Size depth, const float* rowScales, float* units,
                         float* pairSums) = nullptr;
    /// `rowUnits` is padded to the widest vector. `from` may be `packed`.
    void (*packFipRows)(Rows<const float> from, Size rows, Size depth, const float* rowUnits,
                        float* packed) = nullptr;
    /// For a product of one piece, whose sides come from the last two.
    void (*multiplyFip)(const StripGemm&, FipColumns) = nullptr;

    /// `from` may be `to`.
    void (*apply)(const PostOp&, Rows<const float> from, Rows<float> to, Size rows, Size columns) = nullptr;
    void (*copy)(Strided from, Rows<float> to, Size rows, Size columns) = nullptr;
    void (*convolveRows)(const DepthwiseRows&) = nullptr;

    /// `weights` has a row of `channels` floats for each tap.
    void (*weighTaps)(const TapSources&, Size channels, const float* weights, Rows<float> result,
                      const Epilogue&) = nullptr;
    void (*poolTaps)(const TapSources&, Size channels, Pool, Rows<float> result) = nullptr;
    /// The taps point into `input`, and `toInput` has the same layout.
    void (*addToLargestTaps)(const TapSources&, Size channels, const float* gradOutput, const float* input,
                             float* toInput) = nullptr;
    /// Gives the first input of each window that is largest when multiplied by its channel's scale.
    void (*pickLargest)(const WindowRow&, const float* scales, float* picked) = nullptr;
    /// Of the inputs of a window, only the first that equals `picked` has a gradOutput.
    void (*reversePooledNorm)(const WindowRow&, const NormGradientTerms&, const float* picked,
                              const float* gradOutput, float* toInput) = nullptr;

    /// `pixels` points to each input pixel of the tile, row by row.
    void (*transformInput)(const WinogradTile&, const float* const* pixels) = nullptr;

    /// Writes the first `height` × `width` results, in a picture that is `pictureWidth` wide.
    void (*transformOutput)(const WinogradTile&, Size height, Size width, Size pictureWidth,
                            Rows<float> result, const Epilogue&) = nullptr;

    /// Transforms the nine taps of `width` filters, and writes each point's as this row of a packed strip.
    void (*packFilters)(Size side, Rows<const float> taps, Size width, Size depth, Size row,
                        float* packed) = nullptr;
    /// The transposes of transformOutput and of the filters' transform.
    void (*transformGradient)(const WinogradTile&, const float* const* pixels) = nullptr;
    void (*transformFilterGradient)(const WinogradTile&, Rows<float> taps) = nullptr;

    void (*transformStretchInput)(const WinogradStretch&, const float* const* pixels) = nullptr;
    void (*transformStretchOutput)(const WinogradStretch&, Size length, Rows<float> result,
                                   const Epilogue&) = nullptr;

    void (*advanceCell)(const CellStep&) = nullptr;
    void (*reverseCell)(const CellGradients&) = nullptr;

    /// `from` may be `to`.
    void (*softmax)(Rows<const float> from, Rows<float> to, Size rows, Size columns) = nullptr;
    /// A softmax but for its last product, for which it gives each row's factor.
    void (*exponentiate)(Rows<const float> from, Rows<float> to, Size rows, Size columns,
                         float* factors) = nullptr;
    void (*normalise)(const RowNorm&, const float* from, float* to, Size rows) = nullptr;
    /// For one row. It adds to the scale's gradient in `sums`, and to the bias's after that. `toInput` may be
    /// null.
    void (*reverseNorm)(const RowNorm&, const float* input, const float* gradOutput, float* toInput,
                        float* sums) = nullptr;

    /// These give the total of each row, or of each column, over the divisor.
    void (*reduceRows)(Reduction, Rows<const float> from, Size rows, Size columns, float divisor,
                       float* totals) = nullptr;
    void (*reduceColumns)(Reduction, Rows<const float> from, Size rows, Size columns, float divisor,
                          float* totals) = nullptr;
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
