#pragma once

#include "engine/session/turn.h"

namespace ty {

/// The worker's side of the turns.
class LiveWorker {
public:
    LiveWorker();

    /// A fault of the model comes back in the reply.
    TurnReply take(const TurnRequest& request);

private:
    void load(const Graph& graph, const LiveSettings& settings);
    void work(const TurnRequest& request, TurnReply& reply);
    std::unique_ptr<Session> compileTimed();
    Capture capture(const CaptureRequest& request);
    void describeRun(Capture& capture);
    std::optional<Tensor> fetch(const CaptureRequest& request);
    std::optional<Tensor> watchedTensor(const CaptureRequest& request);
    std::int64_t primitivesCreated() const { return options_.sharedBackend->primitivesCreated(); }

    Graph graph_;
    LiveSettings settings_;
    SessionOptions options_;
    std::unique_ptr<Session> timed_; ///< Null after an error.
    std::optional<std::size_t> reportedSteps_;
    std::int64_t createdForPlan_ = 0;
    std::string whyNoBackward_;

    /// Tapping a value or its gradient can undo a fusion, so it is done in a plan that is never timed.
    std::unique_ptr<Session> tapped_;
    std::pair<Source, std::optional<Objective>> tappedFor_;
};

} // namespace ty
