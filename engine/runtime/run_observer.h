#pragma once

#include "engine/runtime/backend.h"

namespace ty {

/// A value in a plan's memory. It is valid only during the call to the observer.
struct ObservedValue {
    Value value;
    TensorView view;
    LayoutPtr layout;

    /// A copy in logical order.
    Tensor toTensor() const;
};

/// An observer throws this to end the run early.
struct RunInterrupted {};

/// Receives callbacks during a run. Such a run is left out of all timings.
class RunObserver {
public:
    virtual ~RunObserver() = default;

    virtual void stepped(std::int64_t /*step*/) {}
    virtual void iterationBegan(NodeId /*loop*/) {}

    /// Called with a node's live results, but only by unfused plans. It is also called for nodes that passes
    /// added.
    virtual void computed(NodeId /*node*/, std::span<const ObservedValue> /*results*/) {}
};

} // namespace ty
