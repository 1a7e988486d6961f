#pragma once

#include "app/commands/commands.h"
#include "engine/report/recording.h"
#include "engine/worker/worker_process.h"

namespace ty::app {

/// A model on the worker of the host that --remote names. Errors are thrown as Error.
class RemoteModel {
public:
    /// The inputs are prepared locally, and sent as samples stored in the graph.
    RemoteModel(Graph graph, const ModelArguments& arguments);

    /// Returns the name and value of each output, followed by those of each tap.
    std::vector<std::pair<std::string, Tensor>> run();

    /// Stores the profile in `recording`. It makes `runs` runs with step timers and as many without, or
    /// measures for `seconds` if `runs` is zero.
    void profile(std::int64_t runs, double seconds, bool wantsCeilings, Recording& recording);

private:
    LiveReply ask(LiveRequest request);

    WorkerProcess worker_;
    LiveSettings settings_;
    std::optional<Graph> unsent_;
    std::vector<std::pair<std::string, TensorRef>> results_;
    Assumptions assumptions_;
    PlanFacts plan_;
};

} // namespace ty::app
