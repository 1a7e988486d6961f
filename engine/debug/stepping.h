#pragma once

#include "engine/ir/graph.h"

/// Going through one run a little at a time. The worker keeps no run half done: it runs the sample again, as
/// far as it is asked to. So a step back is as easy as a step on, and an edit leaves nothing stale.
namespace ty {

enum class StepUnit : std::uint8_t {
    Primitive, ///< A step of the plan that is timed.
    Node,      ///< A node of the unfused graph: forward through all, and then backward.
};

/// How far into a run.
struct RunPosition {
    StepUnit unit = StepUnit::Primitive;
    bool isBackward = false; ///< For nodes only: `done` then counts from the turn at the objective.
    std::int64_t done = 1;
    bool operator==(const RunPosition&) const = default;
};

struct StepRequest {
    RunPosition position;        ///< One past the end of the forward pass leads into the backward one.
    std::optional<NodeId> after; ///< Counts `done` from where the run first gets through this node.
    bool operator==(const StepRequest&) const = default;
};

/// A small value in full. The text of a large delta is empty, and a large value is left out.
template <class Key>
struct Printed {
    Key key;
    std::string text;
};

/// A run that stands still.
struct Pause {
    RunPosition position;
    std::optional<RunPosition> previous; ///< Empty at the start.
    std::optional<RunPosition> next;     ///< Empty at the end.
    std::vector<NodeId> nodes;           ///< Those that have just run.
    std::optional<std::int64_t> step;    ///< For a primitive, its index among the plan's steps.
    std::string title;                   ///< Of what has just run.
    std::string remark;                  ///< Why it can go no further, if that is not simply the end.
    std::vector<NodeId> doneNodes;       ///< In the forward pass, those just now included.

    // For nodes only.
    std::vector<Printed<Value>> values;
    std::vector<Printed<InputRef>>
        gradients;                    ///< What a reader hands back along one wire, or to a bound weight.
    std::vector<Printed<Value>> sums; ///< Of the deltas where wires fan out.
};

enum class NonFiniteBreakpoint : std::uint8_t { Off, Nan, NanOrInfinity };

struct Breakpoints {
    std::vector<NodeId> nodes;
    NonFiniteBreakpoint nonFinite = NonFiniteBreakpoint::Off;

    bool isEmpty() const { return nodes.empty() && nonFinite == NonFiniteBreakpoint::Off; }
    bool operator==(const Breakpoints&) const = default;
};

/// Asks whether one sample's run meets a break.
struct BreakpointSearch {
    Breakpoints breakpoints;
    std::int64_t sample = 0;
    StepUnit unit =
        StepUnit::Primitive;          ///< Only nodes can tell which of them made a NaN, so that overrides it.
    std::optional<RunPosition> after; ///< Where the run stands now.
    bool operator==(const BreakpointSearch&) const = default;
};

struct BreakpointHit {
    std::int64_t sample = 0;
    RunPosition position;
    NodeId node{};
    std::string cause; ///< "conv1 made 3,136 NaN. Its weight conv1.weight holds 1 NaN."
};

} // namespace ty
