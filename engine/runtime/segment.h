#pragma once

#include "engine/runtime/plan_context.h"

namespace ty {

/// Indices into a segment's flags, one for each condition of a guard.
using Flags = std::vector<std::size_t>;

class LoopRunner;

/// A sequence of steps over fixed shapes, with their memory. SegmentBuilder makes it. Running it allocates
/// nothing, except for new strings and for results whose shapes are known only at run time.
class Segment {
public:
    /// The Input node's row-major data, which must last until run() returns.
    void setInput(NodeId input, const std::byte* data) { inputs_.at(input) = data; }
    bool hasInput(NodeId input) const { return inputs_.contains(input); }

    /// Appends each step's time to `trace`, if there is one.
    void run(RunTrace* trace);

    /// Appends what its Switches decided in the latest run.
    void extend(Route& route) const;

    bool hasOutput(NodeId output) const { return outputs_.contains(output); }

    /// Null if the output was dead in the latest run. The view is valid until the segment runs again.
    const TensorView* output(NodeId output) const;

    /// The name of the Switch that made this output dead.
    const std::string& switchBehindDead(NodeId output) const;

    PlanMemory memory() const;

private:
    friend class SegmentBuilder;

    struct Step {
        std::function<void()> action;
        Flags needs;
        std::int64_t index = 0; ///< An index into the plan's steps.
        NodeId node{};          ///< The node that an error is reported against.
        std::string name;
        std::optional<std::pair<NodeId, std::size_t>> branch; ///< A Switch, and the flag of its true port.
    };

    struct Output {
        std::shared_ptr<TensorView> view;
        Flags needs;
        Texts deciders; ///< The name of the node that decides each flag in `needs`.
    };

    bool holds(const Flags& needs) const;
    static void call(const Step& step);

    const PlanContext* context_ = nullptr;
    std::vector<Step> steps_;
    std::vector<std::size_t> switchSteps_;
    std::vector<std::shared_ptr<const LoopRunner>> loops_;
    RunTrace* trace_ = nullptr;       ///< The trace of the run in progress, which its Loops append to.
    std::vector<std::uint8_t> flags_; ///< Which conditions have come true in this run.
    std::map<NodeId, const std::byte*> inputs_;
    std::map<NodeId, Output> outputs_;
    std::set<std::shared_ptr<const Tensor>> constants_;
    std::size_t variableBytes_ = 0; ///< Includes the optimiser's moments.
    AlignedBytes arena_;
    AlignedBytes scratchpad_; ///< Shared by all steps, and as large as the largest request.
};

} // namespace ty
