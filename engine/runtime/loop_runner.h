#pragma once

#include "engine/ir/bodies.h"
#include "engine/runtime/plan.h"

namespace ty {

/// Runs a Loop's body, as a plan of its own for each set of shapes that its carried values take.
/// While those shapes stay the same and no strings are carried, a turn allocates nothing.
class LoopRunner {
public:
    LoopRunner(const Graph& graph, const Analysis& analysis, const NodeContext& loop,
               std::shared_ptr<PlanContext> context);

    void compileFirstIteration();

    /// `inputs` are the Loop's. The body's steps and branches go into `trace`, added up over the turns.
    void run(std::span<const std::byte* const> inputs, RunTrace* trace);

    /// Of the latest run, until the next.
    const TensorView& result(std::size_t port) const;
    PlanMemory memory() const;

private:
    /// A copy of a value, in memory that the next copy reuses.
    class HeldValue {
    public:
        void assign(const TensorView& value);
        const TensorView& view() const { return view_; }

    private:
        TensorView view_;
        AlignedBytes bytes_;
        std::optional<Tensor> withStrings_;
    };

    struct Collected {
        TensorType whenEmpty;
        std::vector<Tensor> iterations;
        Tensor stacked;
        TensorView view;
    };

    /// For the carried types that `typeAt` gives.
    Plan& planFor(const std::function<const TensorType&(std::size_t)>& typeAt);
    bool runIteration(std::int64_t iteration, std::span<const std::byte* const> inputs, RunTrace* trace);
    void addToTotals(const RunTrace& iteration);
    void stack(Collected& collected, NodeId output) const;

    NodeId id_;
    std::shared_ptr<PlanContext> context_;
    Body ports_;
    Graph body_;
    std::vector<NodeId> innerOutputs_;
    std::vector<TensorView> initial_;
    std::vector<HeldValue> carried_;
    std::vector<HeldValue> next_;
    std::vector<Collected> collected_;
    std::list<std::pair<std::vector<TensorType>, std::unique_ptr<Plan>>> plans_; ///< Latest first.

    RunTrace iterationTrace_;
    RunTrace totals_;
    std::vector<std::size_t> placeInTotals_; ///< By step. It may be stale, so it is checked.
};

} // namespace ty
