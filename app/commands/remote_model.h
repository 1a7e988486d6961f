#pragma once

#include "app/commands/commands.h"
#include "engine/report/recording.h"
#include "engine/worker/worker_process.h"

namespace ty::app {

/// A model on the worker of the host that --remote names. Errors are thrown as Error.
class RemoteModel {
public:
    /// The inputs are chosen here, and travel in the graph.
    RemoteModel(Graph graph, const ModelArguments& arguments);

    /// Each output's name and value, and then each appended one's.
    std::vector<std::pair<std::string, Tensor>> run();

    /// Fills in what was measured. Each limit applies if it is positive.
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
