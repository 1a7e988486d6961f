#include "engine/worker/training_watcher.h"

#include "engine/backends/cpu/device.h"

namespace ty {
namespace {

/// The weights are copied again only after training has run this many times as long as the last capture took.
constexpr std::int64_t learningPerCapture = 9;

} // namespace

TrainingWatcher::Copy::Copy(InspectableStep open, const SessionOptions& options)
    : step(std::move(open)), runs(step.graph, options) {}

TrainingWatcher::TrainingWatcher(const Trainer& trainer, const RunSettings& settings)
    : trainer_(trainer), options_{.settings = settings, .sharedBackend = cpu::makeBackend()} {
    options_.settings.phase = Phase::Training;
    options_.asFarAsValid = true;
}

std::unique_ptr<TrainingWatcher::Copy> TrainingWatcher::copyWeights() {
    InspectableStep step = trainer_.task().inspectableStep(trainer_.firstBatch());
    trainer_.applyTo(step.graph);
    options_.inputs = step.inputs;
    options_.sharedTraining = std::make_shared<TrainingState>();
    copiedAtStep_ = trainer_.stepsDone();
    return std::exchange(copy_, std::make_unique<Copy>(std::move(step), options_));
}

CaptureRequest TrainingWatcher::translated(CaptureRequest request, const InspectableStep& step) {
    request.sample = 0;
    for (Watch& watch : request.watches) {
        if (auto* value = std::get_if<Value>(&watch.tensorRef.source); value && step.moved.contains(*value))
            *value = step.moved.at(*value);
        if (watch.tensorRef.gradientOf)
            watch.tensorRef.gradientOf = {step.loss};
    }
    return request;
}

std::optional<Capture> TrainingWatcher::inspect(const CaptureRequest& request, bool isLearning) {
    const bool isDue = !isLearning || sinceCopied_.elapsedNs() >= learningPerCapture * capturingNs_;
    const bool renews = !copy_ || (copiedAtStep_ != trainer_.stepsDone() && isDue);
    const bool isAnswered = std::exchange(answered_, request) == request;
    if (request.watches.empty() && request.thumbnails.empty()) {
        copy_.reset();
        return isAnswered ? std::nullopt : std::optional(Capture{request});
    }
    if (isAnswered && !renews && isLearning)
        return std::nullopt;

    const Stopwatch clock;
    const std::unique_ptr<Copy> retired = renews ? copyWeights() : nullptr;
    Capture capture{translated(request, copy_->step)};
    copy_->watcher.inspect(capture, std::nullopt);
    capture.request = request;
    for (auto watch = request.watches.begin(); WatchResult& result : capture.watchResults) {
        result.watch = *watch++;
        if (result.remark.empty() && !result.digest)
            result.remark = "Training does not compute this.";
    }
    if (renews) {
        capturingNs_ = clock.elapsedNs();
        sinceCopied_ = {};
    }
    return capture;
}

std::vector<std::optional<Tensor>> TrainingWatcher::fetch(const CaptureRequest& request) {
    if (!copy_)
        copyWeights();
    return copy_->watcher.fetch(translated(request, copy_->step), std::nullopt);
}

} // namespace ty
