#pragma once

#include "engine/runtime/backend.h"
#include "engine/runtime/cut.h"

#include <list>

namespace ty {

/// The data for each Input node.
using InputValues = std::map<NodeId, Tensor>;

struct PlanMemory {
    std::size_t arenaBytes = 0;
    std::size_t scratchpadBytes = 0;
    std::size_t weightBytes = 0;
    std::size_t total() const { return arenaBytes + scratchpadBytes + weightBytes; }
};

/// A graph compiled for concrete inputs. It is one static segment, followed where shapes depend on
/// the run by further ones, each compiled when it is first needed.
class Plan {
public:
    /// `graph` has no errors, and its inputs have concrete shapes. `names` are those of the user's nodes.
    Plan(const Graph& graph, std::map<NodeId, std::string> names, const Registry& registry,
         std::shared_ptr<Backend> backend);

    /// Returns whether a segment had to be compiled on the way, which makes the run's time meaningless.
    bool run(const InputValues& inputs, RunTrace* trace);

    /// Of the latest run. Throws Error, naming the Switch, when the output was left dead.
    const OutputView& output(NodeId output) const;

    /// Null when it was left dead.
    const OutputView* findOutput(NodeId output) const;

    /// Of every segment compiled so far. Indices stay valid as the list grows.
    const std::vector<StepInfo>& steps() const { return steps_; }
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

    const Registry& registry_;
    std::shared_ptr<Backend> backend_;
    std::map<NodeId, std::string> names_;
    std::vector<StepInfo> steps_;
    std::map<std::tuple<std::size_t, std::size_t, StepInfo>, std::int64_t>
        stepIndices_; ///< By depth and position.
    std::unique_ptr<Stage> root_;
    std::vector<Stage*> path_; ///< The stages of the latest run.
};

} // namespace ty
