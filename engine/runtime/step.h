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
    bool isKept = false; ///< It is an output, or passes to the next segment, so it lasts until the run ends.
    auto operator<=>(const StepResult&) const = default;
};

/// A result of an earlier step in the same segment.
struct StepSource {
    std::int64_t step = 0;
    std::int64_t result = 0;
    auto operator<=>(const StepSource&) const = default;
};

/// What one step of a plan does.
struct StepInfo {
    std::string kind;          ///< "convolution", "reorder", "switch", …
    std::string impl;          ///< oneDNN's name for its kernel, "own:…", portableImpl or builtInImpl.
    std::vector<NodeId> nodes; ///< The user's nodes that share its time.
    Texts nodeNames;
    std::string layouts;   ///< "nhwc", or "nchw to nhwc" for a reorder.
    std::string condition; ///< When it runs; empty for always.
    double flops = 0;      ///< Of its first operator, and of any product fused into that. The rest adds none.
    std::int64_t bytes = 0; ///< Read and written by one call.
    std::string gradientOf; ///< Of a backward step: the ports whose gradients it serves.

    std::string element; ///< Of what it computes: "f32".
    Texts readLayouts;   ///< Of each thing that it reads, weights too.
    std::vector<StepSource> sources;
    std::vector<StepResult> results;
    std::int64_t weightBytes = 0; ///< Of the constants that it reads, as they are packed.
    std::int64_t scratchpadBytes = 0;

    bool isBackward() const { return !gradientOf.empty(); }
    bool isUpdate() const { return kind == "update"; }
    std::string_view phaseName() const; ///< "forward", "backward" or "update"
    bool isReorder() const { return kind == "reorder"; }
    bool isPortable() const { return impl == portableImpl; }

    /// On one of oneDNN's slow fallbacks. The recurrent kernel only bears the name: it calls generated code.
    bool isReference() const { return impl.starts_with("ref") && kind != "rnn"; }

    /// "conv1 + norm1 + relu1", "reorder nchw to nhwc for conv1" or "conv1 backward: weight, bias".
    std::string title() const;

    /// For narrow places: a reorder loses its layouts, and every name but the first loses its scopes, as in
    /// "/block/Conv + Relu".
    std::string shortTitle() const;
    auto operator<=>(const StepInfo&) const = default;
};

/// In a Loop, a step's calls are added up, so that a trace stays short however many turns there are.
struct StepTime {
    std::int64_t step = 0; ///< An index into the plan's steps.
    std::int64_t durationNs = 0;
    std::int64_t calls = 1;
};

struct Branch {
    NodeId node{}; ///< A Switch that ran.
    int port = 0;
    std::int64_t count = 1;
    auto operator<=>(const Branch&) const = default;
};

/// The way that one run took: a Branch for each predicate that decided something, outside any Loop.
using Route = std::vector<Branch>;

struct LoopCount {
    NodeId node{};
    std::int64_t starts = 0;
    std::int64_t iterations = 0; ///< Of all starts together.
};

/// What a run with timers did, in order. Reusing one keeps runs free of allocation.
struct RunTrace {
    std::vector<StepTime> steps;
    std::vector<Branch> branches;
    std::vector<LoopCount> loops;

    void clear();
    void append(const RunTrace& other);

    /// Records a step that took `elapsedNs` in all. What the steps from `firstInner` on took is theirs, and
    /// not counted twice.
    void addStep(std::int64_t step, std::int64_t elapsedNs, std::size_t firstInner);
};

} // namespace ty
