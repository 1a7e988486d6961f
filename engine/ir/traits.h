#pragma once

#include "engine/kernels/post_op.h"

#include <functional>
#include <optional>

namespace ty {

class NodeContext;

enum class LayerKind : std::uint8_t {
    None,
    Convolution,
    TransposedConvolution,
    MatrixProduct,
    Normalisation
};

enum class PoolKind : std::uint8_t { None, Maximum, Average, Norm };

/// An operator's part in a quantised model.
enum class QuantisedRole : std::uint8_t {
    None,
    Quantiser,
    Dequantiser,
    IntegerLayer,        ///< Multiplies 8-bit integers, and gives their sums in i32.
    QuantisedLayer,      ///< Multiplies 8-bit integers, and quantises its result again.
    BlockQuantisedLayer, ///< Multiplies floats by weights that are stored as codes.
};

/// How an f32 operator runs between quantised layers.
enum class Int8Rule : std::uint8_t {
    StaysInF32,
    MergesIntoQuantiser,   ///< It only clamps, so the preceding layer's quantiser moves after it.
    CommutesWithQuantiser, ///< It only picks among its input's values, so its result keeps their scale.
    Requantises,           ///< It combines quantised inputs, and its result needs a scale of its own.
};

/// Gives what a node does to the value on `valuePort`, when it is fused into the kernel that computes that
/// value. Empty if this node cannot be fused there.
using PostOpRule = std::function<std::optional<kernels::PostOp>(const NodeContext&, int valuePort)>;

/// The properties of an operator that passes, back ends and views ask about in place of its name.
struct Traits {
    /// Each element of the result depends only on the inputs' elements in the same place.
    bool isElementwise = false;
    PostOpRule postOp;

    LayerKind layer = LayerKind::None;
    PoolKind pool = PoolKind::None;
    bool isSoftmax = false; ///< It normalises scores along an axis, to probabilities or their logarithms.

    /// Output 0 holds input 0's bytes, so a plan needs no step when it is the only output.
    bool isView = false;
    /// In inference, output 0 is input 0.
    bool isIdentity = false;
    /// Its results hold nothing but input 0's values, which it may select, repeat, reorder or cast.
    bool onlyMovesData = false;
    /// In inference, each value of input 0 comes out exactly once, perhaps reordered or cast.
    bool keepsValues = false;
    /// It adds up input 0 along some axes, perhaps with a constant factor.
    bool isLinearReduction = false;
    /// Each element keeps its position and the order of the values is preserved, so top-k results do not
    /// change.
    bool keepsRanking = false;
    /// It reads only the elements of input 0 that it outputs, so a look-up in a large table moves few bytes.
    bool readsOnlySelectedElements = false;
    /// Pairs of an input port and a result. Where the two have one type, they may have the same memory.
    std::vector<std::pair<int, int>> updatesInPlace;
    /// For an operator that keeps an axis of input 0, whether it combines the values along it, as a Softmax
    /// does.
    std::function<bool(const NodeContext&, int axis)> mixesAlong;

    /// In training, a sample's result depends on the other samples of its batch.
    bool usesBatchStatistics = false;

    /// Its result is a mean over its rows, so in a branch it counts by that branch's share of them.
    bool averagesRows = false;

    /// Exporters use it to compute sizes.
    bool isShapeArithmetic = false;
    /// Each call of its kernel draws new numbers, so its result is never a constant.
    bool isRandom = false;

    QuantisedRole quantised = QuantisedRole::None;
    std::optional<int> quantisedWeightPort;
    Int8Rule int8 = Int8Rule::StaysInF32;

    bool isConvolution() const {
        return layer == LayerKind::Convolution || layer == LayerKind::TransposedConvolution;
    }
    /// A convolution or a matrix product of floats, whose weights are input 1.
    bool multipliesFloats() const {
        return (isConvolution() || layer == LayerKind::MatrixProduct) && quantised == QuantisedRole::None;
    }
    /// Whether it multiplies floats and also has int8 and bf16 kernels.
    bool hasLowPrecisionForm() const {
        return multipliesFloats() && layer != LayerKind::TransposedConvolution;
    }
};

} // namespace ty
