#pragma once

#include "engine/ir/graph.h"

/// Types for stepping through a run, as in a debugger. The worker keeps no suspended run: it runs the sample
/// again up to the requested position. Stepping back is therefore as easy as stepping forward, and an edit
/// leaves no stale state.
namespace ty {

enum class StepUnit : std::uint8_t {
    Primitive, ///< A step of the plan that is timed.
    Node,      ///< A node of the unfused graph. The backward pass follows the forward pass.
};

/// A position in a run: the number of steps or nodes that have been executed.
struct RunPosition {
    StepUnit unit = StepUnit::Primitive;
    /// For StepUnit::Node only. `done` then counts from the start of the backward pass.
    bool isBackward = false;
    std::int64_t done = 1;
    bool operator==(const RunPosition&) const = default;
};

struct StepRequest {
    RunPosition position; ///< A position past the end of the forward pass leads into the backward pass.
    std::optional<NodeId> after; ///< If set, `position.done` counts from where this node first finishes.
    bool operator==(const StepRequest&) const = default;
};

/// The text shown beside a wire. A large gradient has empty text, and a large forward value gets no entry.
template <class Key>
struct Printed {
    Key key;
    std::string text;
};

/// The state of a paused run.
struct Pause {
    RunPosition position;
    std::optional<RunPosition> previous; ///< Empty at the start.
    std::optional<RunPosition> next;     ///< Empty at the end.
    std::vector<NodeId> nodes;           ///< The nodes that have just run.
    std::optional<std::int64_t> step;    ///< For a primitive, its index among the plan's steps.
    std::string title;                   ///< Names the step or node that has just run.
    std::string remark;                  ///< Why the run cannot continue, unless it has simply ended.
    std::vector<NodeId> doneNodes;       ///< All nodes that the forward pass has executed, including `nodes`.

    // The rest is filled in only for StepUnit::Node.
    std::vector<Printed<Value>> values;
    /// The gradient that a node passes back through one input port, to a wire or a bound weight.
    std::vector<Printed<InputRef>> gradients;
    std::vector<Printed<Value>> sums; ///< The summed gradient of each value that has several readers.
};

enum class NonFiniteBreakpoint : std::uint8_t { Off, Nan, NanOrInfinity };

struct Breakpoints {
    std::vector<NodeId> nodes;
    NonFiniteBreakpoint nonFinite = NonFiniteBreakpoint::Off;

    bool isEmpty() const { return nodes.empty() && nonFinite == NonFiniteBreakpoint::Off; }
    bool operator==(const Breakpoints&) const = default;
};

/// Asks whether one sample's run hits a breakpoint.
struct BreakpointSearch {
    Breakpoints breakpoints;
    std::int64_t sample = 0;
    /// The search uses StepUnit::Node instead if a breakpoint needs that, as a breakpoint on NaN does.
    StepUnit unit = StepUnit::Primitive;
    std::optional<RunPosition> after; ///< The current position. Only later hits count.
    bool operator==(const BreakpointSearch&) const = default;
};

struct BreakpointHit {
    std::int64_t sample = 0;
    RunPosition position;
    NodeId node{};
    std::string cause; ///< "conv1 made 3,136 NaN. Its weight conv1.weight holds 1 NaN."
};

} // namespace ty
