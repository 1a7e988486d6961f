#pragma once

#include "engine/runtime/backend.h"
#include "engine/runtime/plan_memory.h"
#include "engine/runtime/run_observer.h"
#include "engine/runtime/step.h"
#include "engine/runtime/training_state.h"
#include "engine/target/optimisations.h"
#include "engine/target/precision.h"

namespace ty {

/// What a plan shares with its segments, and with the plans of its Loops' bodies.
struct PlanContext {
    const Registry& registry;
    std::shared_ptr<Backend> backend; ///< Without one, nothing is optimised and every kernel is portable.
    std::shared_ptr<TrainingState> training;
    std::map<NodeId, std::string> names; ///< The names of the user's nodes.
    bool isUnfused = false;              ///< Every node keeps its own results, and an observer is shown them.
    Optimisations optimisations;
    LayerArithmetic arithmetic;
    RunObserver* observer = nullptr; ///< The observer of the run in progress, if any.

    std::vector<StepInfo> steps;
    /// Indices into `steps`, keyed by Loop, depth of the segment, position in the segment, and description.
    std::map<std::tuple<NodeId, std::size_t, std::size_t, StepInfo>, std::int64_t> stepIndices;
    std::int64_t compiledSegments = 0;

    /// The last value that each Output inside a Loop had in this run.
    std::map<NodeId, Tensor> innerOutputs;
};

} // namespace ty
