#pragma once

#include "engine/debug/tensor_watcher.h"
#include "engine/train/trainer.h"

namespace ty {

/// Shows a model's tensors while it trains: what the first batch gives with a recent copy of the weights.
/// Every gradient is that of the loss. Nothing here can change the course of the training.
class TrainingWatcher {
public:
    TrainingWatcher(const Trainer& trainer, const RunSettings& settings);

    /// While training goes on, looking gets a small share of the time, so there may be nothing new.
    std::optional<Capture> inspect(const CaptureRequest& request, bool isLearning);

    /// Of the copy that was looked at last.
    std::vector<std::optional<Tensor>> fetch(const CaptureRequest& request);

private:
    struct Copy {
        Copy(OpenStep open, const SessionOptions& options);

        OpenStep step;
        UnfusedRuns runs;
        TensorWatcher watcher{runs};
    };

    /// Returns the one before, whose primitives are found again for as long as it lives.
    std::unique_ptr<Copy> copyWeights();
    static CaptureRequest translated(CaptureRequest request, const OpenStep& step);

    const Trainer& trainer_;
    SessionOptions options_;
    std::unique_ptr<Copy> copy_;
    std::int64_t copiedAtStep_ = 0;
    std::optional<CaptureRequest> answered_;
    Stopwatch sinceCopied_;
    std::int64_t capturingNs_ = 0; ///< What the latest copy and its first look took.
};

} // namespace ty
