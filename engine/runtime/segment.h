#pragma once

#include "engine/core/aligned_bytes.h"
#include "engine/runtime/step.h"

namespace ty {

/// Indices into a segment's flags, one for each condition of a guard.
using Flags = std::vector<std::size_t>;

/// A result of the latest run. The memory is the plan's, until it runs again.
struct OutputView {
    ElementType element = ElementType::F32;
    Extents extents;
    std::span<const std::byte> bytes;

    Tensor copy() const { return Tensor::fromBytes(element, extents, bytes); }
};

/// Steps over fixed shapes, with their memory. Running it allocates nothing. SegmentBuilder makes it.
class Segment {
public:
    /// The Input node's row-major data, which must last until run() returns.
    void setInput(NodeId input, const std::byte* data) { inputs_.at(input) = data; }
    bool hasInput(NodeId input) const { return inputs_.contains(input); }

    /// Appends each step's time to `trace`, if there is one.
    void run(RunTrace* trace);

    bool hasOutput(NodeId output) const { return outputs_.contains(output); }

    /// Null when the latest run left it dead.
    const OutputView* output(NodeId output) const;

    /// The name of the Switch that left a dead output so.
    const std::string& culpritOf(NodeId output) const;

    std::size_t arenaBytes() const { return arena_.size(); }
    std::size_t scratchpadBytes() const { return scratchpad_.size(); }
    std::size_t constantBytes() const;

private:
    friend class SegmentBuilder;

    struct Step {
        std::function<void()> action;
        Flags needs;
        std::int64_t index = 0;                               ///< In the plan's steps.
        std::optional<std::pair<NodeId, std::size_t>> branch; ///< A Switch, and the flag of its true port.
    };

    struct Output {
        OutputView view;
        Flags needs;
        Texts deciders; ///< For each of `needs`.
    };

    bool holds(const Flags& needs) const;

    std::vector<Step> steps_;
    std::vector<std::uint8_t> flags_; ///< Which conditions have come true in this run.
    std::map<NodeId, const std::byte*> inputs_;
    std::map<NodeId, Output> outputs_;
    std::set<std::shared_ptr<const Tensor>> constants_;
    AlignedBytes arena_;
    AlignedBytes scratchpad_; ///< Shared by all steps, and as large as the neediest asks.
};

} // namespace ty
