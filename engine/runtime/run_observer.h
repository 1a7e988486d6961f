#pragma once

#include "engine/runtime/backend.h"

namespace ty {

/// A value in a plan's memory, for as long as the observer's call lasts.
struct ObservedValue {
    Value value;
    TensorView view;
    LayoutPtr layout;

    /// A copy in logical order.
    Tensor toTensor() const;
};

/// An observer throws this when it has seen enough.
struct RunInterrupted {};

/// Follows a run that counts in no timing.
class RunObserver {
public:
    virtual ~RunObserver() = default;

    virtual void stepped(std::int64_t /*step*/) {}
    virtual void iterationBegan(NodeId /*loop*/) {}

    /// Only unfused plans tell this. It has the node's live results, and also comes for those that passes
    /// add.
    virtual void computed(NodeId /*node*/, std::span<const ObservedValue> /*results*/) {}
};

} // namespace ty
