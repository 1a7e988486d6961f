#pragma once

#include "engine/debug/watch.h"

#include <QString>

namespace ty::ui {

class Document;
class LiveRun;

/// What views know of a tensor apart from its values.
struct TensorFacts {
    ElementType element = ElementType::F32;
    Extents extents;
    bool isWeight = false; ///< Also true for a weight's gradient.
    bool isGradient = false;
    bool isModelInput = false;
    /// The tensor feeds an Output, directly or through operators that keep the order of the classes.
    bool reachesOutput = false;
    Texts classes;                ///< Empty, or a name for each index of classAxis().
    std::optional<Tensor> stored; ///< The document's own weight, if that is what is shown.
    TensorRef tensorRef;
    Texts tokens;            ///< Those of the sample that is shown.
    std::set<int> tokenAxes; ///< The axes that have an index for each token.
    bool isInModelOfSound = false;
    std::int64_t sampleRate = 0; ///< Set for the waveform that the model takes or gives.
    bool isMel = false;          ///< It is the log-mel features that the model takes.
    bool hasPhoto = false; ///< It is a result, or the picture, of a model whose answers are drawn on that.

    /// The names of an axis's indices: tokens or classes. Null if it has none.
    const Texts* namesAlong(int axis) const;

    int rank() const { return static_cast<int>(extents.size()); }

    /// The axis that indexes the classes: the last axis, or axis 1 of N×C×1×1. It is −1 for a scalar.
    int classAxis() const;
};

/// `tensorRef` must exist in the document's graph.
TensorFacts tensorFactsOf(const Document& document, const LiveRun& live, const TensorRef& tensorRef,
                          ElementType element, const Extents& extents);

/// The type that the tensor will have in a run. Empty unless it is known to be a single tensor of known
/// shape.
std::optional<TensorType> expectedTypeOf(const Document& document, const LiveRun& live,
                                         const TensorRef& tensorRef);

/// The document's own tensor, if `tensorRef` is a weight that the run uses unchanged. Otherwise null.
const Tensor* storedTensorOf(const Document& document, const LiveRun& live, const TensorRef& tensorRef);

/// "conv1 output", "conv1.weight" or "gradient of conv1.weight".
QString titleOf(const Document& document, const TensorRef& tensorRef);

} // namespace ty::ui
