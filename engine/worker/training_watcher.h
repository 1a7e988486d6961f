#pragma once

#include "engine/debug/tensor_watcher.h"
#include "engine/train/trainer.h"

namespace ty {

/// Captures a model's tensors while it trains, by running the first batch with a recent copy of the weights.
/// Every gradient is that of the loss. Nothing here affects the training.
class TrainingWatcher {
public:
    TrainingWatcher(const Trainer& trainer, const RunSettings& settings);

    /// While training runs, capturing gets only a small share of the time. Empty if there is nothing new.
    std::optional<Capture> inspect(const CaptureRequest& request, bool isLearning);

    /// Returns whole tensors, computed with the latest copy of the weights.
    std::vector<std::optional<Tensor>> fetch(const CaptureRequest& request);

private:
    struct Copy {
        Copy(InspectableStep open, const SessionOptions& options);

        InspectableStep step;
        UnfusedRuns runs;
        TensorWatcher watcher{runs};
    };

    /// Returns the previous copy. While the caller keeps it alive, the new copy can reuse its cached
    /// primitives.
    std::unique_ptr<Copy> copyWeights();
    static CaptureRequest translated(CaptureRequest request, const InspectableStep& step);

    const Trainer& trainer_;
    SessionOptions options_;
    std::unique_ptr<Copy> copy_;
    std::int64_t copiedAtStep_ = 0;
    std::optional<CaptureRequest> answered_;
    Stopwatch sinceCopied_;
    std::int64_t capturingNs_ = 0; ///< How long the latest copy and its first capture took.
};

} // namespace ty
