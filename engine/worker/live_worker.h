#pragma once

#include "engine/debug/tensor_watcher.h"
#include "engine/session/profiler.h"
#include "engine/worker/live_data.h"
#include "engine/worker/live_messages.h"

namespace ty {

/// The worker's side of a live run. Each request is one time slice.
class LiveWorker {
public:
    /// `isInterrupted` returns true when the window has sent more input, which ends the time slice early.
    explicit LiveWorker(std::function<bool()> isInterrupted = {});

    /// An error in the model is returned in the reply, not thrown.
    LiveReply take(const LiveRequest& request);

private:
    /// The untimed sessions and cached tensors of one graph. They remain usable after an error in the timed
    /// plan.
    struct Inspection {
        Inspection(Graph graph, SessionOptions options) : runs(std::move(graph), std::move(options)) {}

        UnfusedRuns runs;
        TensorWatcher watcher{runs};
    };

    /// The path and the outputs of one sample in the timed plan.
    struct Outcome {
        std::int64_t sample = 0;
        std::uint64_t statisticUpdates = 0;
        RunTrace path;
        std::vector<OutputSummary> outputs;
        std::vector<StepInfo> steps; ///< At the sample's sizes, if the samples differ in size.
        std::vector<Answer> answers;
        std::optional<Tensor> photo;
        Texts tokens;
    };

    void load(const Graph& graph, const LiveSettings& settings);
    void work(const LiveRequest& request, LiveReply& reply);
    void measure(const LiveRequest& request, LiveReply& reply);
    void search(BreakpointSearch wanted, std::int64_t budgetNs, LiveReply& reply);
    void describeSamples(const LiveRequest& request, LiveReply& reply);
    std::unique_ptr<Session> compileTimed(const Graph& graph);
    Capture capture(const CaptureRequest& request);
    std::optional<RunProgress> pause(Capture& capture);
    const Outcome& outcomeOf(std::int64_t sample);
    PlanFacts planFacts() const;
    std::optional<PlanFacts> changedPlanFacts();
    std::int64_t primitivesCreated() const { return options_.sharedBackend->primitivesCreated(); }

    std::function<bool()> isInterrupted_;
    LiveSettings settings_;
    LiveData data_;
    SessionOptions options_;
    std::unique_ptr<Session> timed_;     ///< Null after an error.
    std::unique_ptr<Profiler> profiler_; ///< Profiles timed_.
    std::unique_ptr<Inspection> inspection_;
    /// The previous inspection, kept so that the next one finds the packed weights in the cache.
    std::unique_ptr<Inspection> retired_;
    std::optional<Outcome> outcome_;
    std::optional<PlanFacts> reported_;
    std::int64_t reportedBindings_ = 0;
    std::int64_t createdForPlan_ = 0;
    std::string whyNoBackward_;
};

} // namespace ty
