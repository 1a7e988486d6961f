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
    /// `graph` has no errors and no Modules, and its inputs have concrete shapes. If it is a Loop's body,
    /// `loop` is that Loop.
    Plan(Graph graph, std::shared_ptr<PlanContext> context, NodeId loop = topLevel);

    /// `data` is row-major, and must stay valid until run() returns. An Input that was removed as unused is
    /// ignored.
    void setInput(NodeId input, const std::byte* data);

    /// Appends to `trace`, if there is one.
    void run(RunTrace* trace);

    /// An output of the latest run, in the plan's memory. Throws Error, naming the Switch, if it is dead.
    const TensorView& output(NodeId output) const;

    /// Null if the output was dead in the latest run.
    const TensorView* findOutput(NodeId output) const;

    /// The branches that the latest run took. They are read afterwards, so they add nothing to the run's
    /// time.
    Route route() const;

    /// The steps of every segment compiled so far, including Loop bodies. Indices stay valid as the list
    /// grows.
    const std::vector<StepInfo>& steps() const { return context_->steps; }
    bool isStatic() const { return root_->cut.rest.size() == 0; }

    /// Summed over the compiled segments that are still cached.
    PlanMemory memory() const;

private:
    struct Stage {
        Cut cut;
        std::unique_ptr<Segment> segment;
        std::map<NodeId, std::string> deadOutputs;
        /// Keyed by outcomeOf(), most recently used first.
        std::list<std::pair<std::string, std::unique_ptr<Stage>>> next;
    };

    std::unique_ptr<Stage> compile(Continuation continuation, std::size_t depth);

    std::shared_ptr<PlanContext> context_;
    NodeId loop_;
    std::unique_ptr<Stage> root_;
    std::vector<Stage*> path_; ///< The stages of the latest run.
};

} // namespace ty
