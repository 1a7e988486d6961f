#pragma once

#include "engine/runtime/cut.h"

#include <list>

namespace ty {

/// The data for each Input node.
using InputValues = std::map<NodeId, Tensor>;

/// A graph compiled for concrete inputs. It is one static segment, followed where shapes depend on
/// the run by further ones, each compiled when it is first needed.
class Plan {
public:
    /// `graph` has no errors and no Modules, and its inputs have concrete shapes. It may be `loop`'s body.
    Plan(Graph graph, std::shared_ptr<PlanContext> context, NodeId loop = topLevel);

    /// Row-major data, which must last until run() returns. An Input that nothing reads may be gone.
    void setInput(NodeId input, const std::byte* data);

    /// Appends to `trace`, if there is one.
    void run(RunTrace* trace);

    /// Of the latest run, in the plan's memory. Throws Error, naming the Switch, when it was left dead.
    const TensorView& output(NodeId output) const;

    /// Null when it was left dead.
    const TensorView* findOutput(NodeId output) const;

    /// Of the latest run. Reading it afterwards costs that run nothing.
    Route route() const;

    /// Of every segment compiled so far, those in Loops too. Indices stay valid as the list grows.
    const std::vector<StepInfo>& steps() const { return context_->steps; }
    bool isStatic() const { return root_->cut.rest.size() == 0; }

    /// Over the segments compiled so far, without those that the cache has dropped.
    PlanMemory memory() const;

private:
    struct Stage {
        Cut cut;
        std::unique_ptr<Segment> segment;
        std::map<NodeId, std::string> deadOutputs;
        std::list<std::pair<std::string, std::unique_ptr<Stage>>> next; ///< By outcome, latest first.
    };

    std::unique_ptr<Stage> compile(Continuation continuation, std::size_t depth);

    std::shared_ptr<PlanContext> context_;
    NodeId loop_;
    std::unique_ptr<Stage> root_;
    std::vector<Stage*> path_; ///< The stages of the latest run.
};

} // namespace ty
