#pragma once

#include "engine/debug/tensor_watcher.h"
#include "engine/session/profiler.h"
#include "engine/worker/live_messages.h"

namespace ty {

/// The worker's side of the turns.
class LiveWorker {
public:
    /// `isInterrupted` says that the window has more to tell, which ends a burst of runs.
    explicit LiveWorker(std::function<bool()> isInterrupted = {});

    /// A fault of the model comes back in the reply.
    LiveReply take(const LiveRequest& request);

private:
    /// What is known of one graph apart from its times. It outlasts an error in the timed plan.
    struct Inspection {
        Inspection(Graph graph, SessionOptions options) : runs(std::move(graph), std::move(options)) {}

        UnfusedRuns runs;
        TensorWatcher watcher{runs};
    };

    /// What one sample does in the timed plan.
    struct Outcome {
        std::int64_t sample = 0;
        std::uint64_t statisticUpdates = 0;
        RunTrace path;
        std::vector<OutputSummary> outputs;
    };

    void load(const Graph& graph, const LiveSettings& settings);
    void work(const LiveRequest& request, LiveReply& reply);
    void measure(const LiveRequest& request, LiveReply& reply);
    void search(BreakpointSearch wanted, std::int64_t budgetNs, LiveReply& reply);
    std::unique_ptr<Session> compileTimed(const Graph& graph);
    Capture capture(const CaptureRequest& request);
    std::optional<RunProgress> pause(Capture& capture);
    const Outcome& outcomeOf(std::int64_t sample);
    PlanFacts planFacts() const;
    std::int64_t primitivesCreated() const { return options_.sharedBackend->primitivesCreated(); }

    std::function<bool()> isInterrupted_;
    LiveSettings settings_;
    SessionOptions options_;
    std::unique_ptr<Session> timed_;     ///< Null after an error.
    std::unique_ptr<Profiler> profiler_; ///< Of that session.
    std::unique_ptr<Inspection> inspection_;
    std::unique_ptr<Inspection> retired_; ///< Keeps its packed weights in the cache for the next one.
    std::optional<Outcome> outcome_;
    std::optional<std::size_t> reportedSteps_;
    std::int64_t createdForPlan_ = 0;
    std::string whyNoBackward_;
};

} // namespace ty
