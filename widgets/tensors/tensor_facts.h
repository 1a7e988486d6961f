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
    bool isWeight = false; ///< Or a weight's gradient.
    bool isGradient = false;
    bool isModelInput = false;
    bool reachesOutput = false;   ///< At most through operators that keep each class in its place.
    Texts classes;                ///< Empty, or a name for each index of classAxis().
    std::optional<Tensor> stored; ///< The document's own weight, if that is what is shown.

    int rank() const { return static_cast<int>(extents.size()); }

    /// The last one, except in N×C×1×1. A scalar has none.
    int classAxis() const;
};

/// The subject must exist.
TensorFacts tensorFactsOf(const Document& document, const LiveRun& live, const TensorRef& tensorRef,
                          ElementType element, const Extents& extents);

/// The type that a run will give it, if that is known to be one tensor of known sizes.
std::optional<TensorType> expectedTypeOf(const Document& document, const LiveRun& live,
                                         const TensorRef& tensorRef);

/// Null unless the subject is a weight that runs just as the document has it.
const Tensor* storedTensorOf(const Document& document, const LiveRun& live, const TensorRef& tensorRef);

/// "conv1 output", "conv1.weight" or "gradient of conv1.weight".
QString titleOf(const Document& document, const TensorRef& tensorRef);

} // namespace ty::ui
