#pragma once

#include "engine/runtime/context.h"
#include "engine/runtime/held_values.h"
#include "engine/runtime/loop_body.h"

namespace ty {

/// Runs one Loop for one context, with a context of its own for each program of the body.
class LoopRunner {
public:
    /// For a reversed Loop, `forward` runs the Loop that it goes back through.
    LoopRunner(const LoopBody& body, Context& outer, const LoopRunner* forward);

    /// Binds the first iteration, if it can, so that its steps are listed. `types` are those of the Loop's
    /// inputs.
    void prepare(std::span<const TensorType> types);

    /// `inputs` are the Loop's. The body's steps and branches go into `trace`, summed over the iterations.
    void run(std::span<const TensorType> types, std::span<const std::byte* const> inputs, RunTrace* trace);

    /// A result of the latest run. It is valid until the next run.
    ValueRef result(std::size_t port) const;
    const std::vector<std::unique_ptr<Context>>& contexts() const { return contexts_; }

private:
    /// A table that is appended to uses `table`, and any other value the other two in turn.
    struct Carried {
        HeldValue value;
        HeldValue next;
        GrowingTable table;
        KeptValues kept; ///< What entered each iteration, if a reversed Loop needs it.
    };

    void takeInputs(std::span<const TensorType> types, std::span<const std::byte* const> inputs);
    Context& contextForValues();
    void runForwards(std::span<const std::byte* const> inputs, RunTrace* trace);
    void runBackwards(RunTrace* trace);
    void takeKeptValues();
    bool runIteration(RunTrace* trace);
    void takeResults(const Context& context);
    void addToTotals(const RunTrace& iteration);

    const LoopBody& body_;
    Context& outer_;
    const LoopRunner* forward_;
    std::vector<std::unique_ptr<Context>> contexts_; ///< The latest used is last.
    std::vector<ValueRef> values_;                   ///< One for each of the body's inputs.
    std::int64_t iteration_ = 0; ///< After a run that went forwards, the number of its iterations.
    std::vector<Carried> carried_;
    std::vector<StackedValues> collected_;
    std::map<std::size_t, std::vector<std::size_t>> entryOffsets_; ///< By the port of an EntryRead's table.
    std::vector<std::int64_t> lengths_;                            ///< One for each EntryRead.

    RunTrace iterationTrace_;
    RunTrace totals_;
    /// Each step's index in totals_.steps. An entry may be stale, so it is checked before use.
    std::unordered_map<std::int64_t, std::size_t> indexInTotals_;
};

} // namespace ty
