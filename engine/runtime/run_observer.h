#pragma once

#include "engine/runtime/backend.h"

namespace ty {

class Context;
struct RunTrace;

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

/// Receives callbacks during a run. A Profiler leaves such a run out of its timings.
class RunObserver {
public:
    virtual ~RunObserver() = default;

    virtual void stepped(std::int64_t /*step*/) {}
    virtual void iterationBegan(NodeId /*loop*/) {}

    /// Where the steps of the iteration that has just begun are timed. Null runs them without timers.
    virtual RunTrace* traceOfIteration(NodeId /*loop*/, RunTrace* usual) { return usual; }
    /// The outputs of `body` are the BodyOutputs, and the Outputs inside the Loop.
    virtual void iterationEnded(NodeId /*loop*/, const Context& /*body*/) {}
    /// Called with a node's live results, but only by unfused plans. It is also called for nodes that passes
    /// added.
    virtual void computed(NodeId /*node*/, std::span<const ObservedValue> /*results*/) {}
};

} // namespace ty
