#pragma once

#include "engine/worker/turn.h"

namespace ty {

/// The worker's side of the turns that have a TrainingRequest.
class TrainingWorker {
public:
    /// Whatever goes wrong is in the reply.
    TurnReply take(const TurnRequest& request);

private:
    void start(const Graph& graph, const TrainingOrder& order, TrainingReply& reply);
    void learn(std::int64_t budgetNs, TrainingReply& reply);
    std::vector<SampleCard> cardsOf(const std::vector<std::int64_t>& samples) const;

    std::unique_ptr<BatchMaker> tested_;
    std::vector<Node> inputs_;
    Texts classes_;
    std::unique_ptr<Trainer> trainer_;
};

} // namespace ty
