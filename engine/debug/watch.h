#pragma once

#include "engine/inspect/tensor_digest.h"
#include "engine/passes/autodiff/differentiate.h"

namespace ty {

/// Identifies a tensor that can be inspected.
struct TensorRef {
    Source source; ///< A value or a weight.
    /// If set, the tensor is the gradient of this objective with respect to `source`.
    std::optional<Objective> gradientOf;

    bool existsIn(const Graph& graph) const;
    bool operator==(const TensorRef&) const = default;
};

/// Whether the value is the weights of a Cached attention that does not give them. They can be watched all
/// the same.
bool isHiddenAttention(const Graph& graph, Value value);

/// What one view wants to show.
struct Watch {
    std::int64_t viewer = 0;
    TensorRef tensorRef;
    DigestWindow window;
    bool operator==(const Watch&) const = default;
};

struct WatchResult {
    Watch watch;
    std::optional<TensorDigest> digest; ///< Empty when the value was dead, or cannot be computed.
    std::string remark;                 ///< Why there is no digest, or a warning about a gradient.
};

} // namespace ty
