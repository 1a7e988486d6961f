#pragma once

#include "engine/inspect/tensor_digest.h"
#include "engine/passes/autodiff/differentiate.h"

namespace ty {

/// A tensor that can be looked at.
struct TensorRef {
    Source source;                       ///< A value or a weight.
    std::optional<Objective> gradientOf; ///< It is this one's gradient with respect to the source instead.

    bool existsIn(const Graph& graph) const;
    bool operator==(const TensorRef&) const = default;
};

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
    std::string remark;                 ///< Why it cannot, or what to beware of in a gradient.
};

} // namespace ty
