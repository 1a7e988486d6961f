#pragma once

#include "engine/ir/bodies.h"
#include "engine/runtime/plan.h"

namespace ty {

/// Runs a Loop's body, with a separate plan for each set of shapes that its carried values take. While those
/// shapes stay the same and no strings are carried, an iteration allocates nothing.
class LoopRunner {
public:
    LoopRunner(const Graph& graph, const Analysis& analysis, const NodeContext& loop,
               std::shared_ptr<PlanContext> context);

    void compileFirstIteration();

    /// `inputs` are the Loop's. The body's steps and branches go into `trace`, summed over the iterations.
    void run(std::span<const std::byte* const> inputs, RunTrace* trace);

    /// A result of the latest run. It is valid until the next run.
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

    /// Finds or compiles the plan for the carried types that `typeAt` returns.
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
    /// Most recently used first.
    std::list<std::pair<std::vector<TensorType>, std::unique_ptr<Plan>>> plans_;

    RunTrace iterationTrace_;
    RunTrace totals_;
    /// Each step's index in totals_.steps. An entry may be stale, so it is checked before use.
    std::vector<std::size_t> indexInTotals_;
};

} // namespace ty
