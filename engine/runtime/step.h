#pragma once

#include "engine/ir/graph.h"

namespace ty {

/// The `impl` of a step that runs an operator's portable kernel.
inline constexpr std::string_view portableImpl = "portable";

/// The `impl` of a step that the executor does itself.
inline constexpr std::string_view builtInImpl = "built-in";

/// A buffer that a step writes.
struct StepResult {
    std::string type; ///< "f32 1×64×56×56"
    std::string layout;
    std::int64_t bytes = 0;
    bool isKept = false; ///< It is an output, or passes to a later section, so it lasts until the run ends.
    auto operator<=>(const StepResult&) const = default;
};

/// A result of an earlier step.
struct StepSource {
    std::int64_t step = 0;
    std::int64_t result = 0;
    auto operator<=>(const StepSource&) const = default;
};

/// What one step of a plan does.
struct StepInfo {
    std::string kind; ///< "convolution", "reorder", "switch", …
    /// oneDNN's name for its kernel, "own:…" for a native kernel, portableImpl or builtInImpl.
    std::string impl;
    std::vector<NodeId> nodes; ///< The user's nodes that share its time.
    Texts nodeNames;
    std::string layouts;   ///< "nhwc", or "nchw to nhwc" for a reorder.
    std::string condition; ///< When it runs; empty for always.
    /// The FLOPs of its first operator, and of any matrix product or convolution fused into it. Other fused
    /// operators are not counted.
    double flops = 0;
    std::int64_t bytes = 0; ///< Read and written by one call.
    std::string gradientOf; ///< For a backward step, the ports whose gradients it computes.

    std::string element; ///< The element type that it computes in, such as "f32".
    Texts readLayouts;   ///< The layout of each input, including weights.
    std::vector<StepSource> sources;
    std::vector<StepResult> results;
    std::int64_t weightBytes = 0; ///< The size of the constants that it reads, after packing.
    std::int64_t scratchpadBytes = 0;

    bool isBackward() const { return !gradientOf.empty(); }
    bool isUpdate() const { return kind == "update"; }
    std::string_view phaseName() const; ///< "forward", "backward" or "update"
    bool isReorder() const { return kind == "reorder"; }
    bool isPortable() const { return impl == portableImpl; }

    /// Whether it runs on one of oneDNN's slow reference kernels. The RNN kernel is also named "ref", but it
    /// calls generated code.
    bool isReference() const { return impl.starts_with("ref") && kind != "rnn"; }

    /// "conv1 + norm1 + relu1", "reorder nchw to nhwc for conv1" or "conv1 backward: weight, bias".
    std::string title() const;

    /// A shorter title for tight spaces. A reorder loses its layouts, and every name but the first loses its
    /// scopes, as in "/block/Conv + Relu".
    std::string shortTitle() const;
    auto operator<=>(const StepInfo&) const = default;
};

/// In a Loop, a step's calls are added up, so that a trace stays short however many iterations there are.
struct StepTime {
    std::int64_t step = 0; ///< An index into the plan's steps.
    std::int64_t durationNs = 0;
    std::int64_t calls = 1;
    double flops = 0;
    std::int64_t bytes = 0;
};

struct Branch {
    NodeId node{}; ///< A Switch that ran.
    int port = 0;
    std::int64_t count = 1; ///< The rows that took this port. A batch that goes one way counts once.
    auto operator<=>(const Branch&) const = default;
};

/// The path that one run took: a Branch for each predicate that made a single choice outside any Loop.
using Route = std::vector<Branch>;

/// How many rows took each port of one Switch.
struct PortCounts {
    std::vector<std::int64_t> rows{0, 0};

    void add(int port, std::int64_t count);
    std::int64_t of(int port) const { return port < std::ssize(rows) ? rows[port] : 0; }
    std::int64_t total() const;
    double shareOf(int port) const;
    int size() const { return static_cast<int>(rows.size()); }

    /// "false" or "true" where there are two ports, and otherwise the port's number.
    std::string nameOf(int port) const;

    /// "false 25.0%, true 75.0%"
    std::string describeShares() const;

    bool operator==(const PortCounts&) const = default;
};

using BranchCounts = std::map<NodeId, PortCounts>;

/// The rows that took one port, each as a range of the batch.
struct RoutedRows {
    struct Span {
        std::int64_t first = 0;
        std::int64_t count = 0;
    };

    NodeId node{};
    int port = 0;
    bool isWhole = false; ///< One choice sent them all this way.
    std::vector<Span> rows;
};

/// A choice for the whole batch counts for each of the units that it sent one way.
BranchCounts countRows(const std::vector<RoutedRows>& routed);

struct LoopCount {
    NodeId node{};
    std::int64_t starts = 0;
    std::int64_t iterations = 0; ///< The total over all starts.
};

/// What a run with timers did, in order. Reusing one keeps runs free of allocation.
struct RunTrace {
    std::vector<StepTime> steps;
    std::vector<Branch> branches;
    std::vector<LoopCount> loops;

    void clear();
    void append(const RunTrace& other);

    /// Records a step. The entries from `firstInner` on are nested in it, so
    /// their time is subtracted.
    void addStep(StepTime time, std::size_t firstInner);
};

} // namespace ty
