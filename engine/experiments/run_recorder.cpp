#include "engine/experiments/run_recorder.h"

#include "engine/edit/named_settings.h"
#include "engine/experiments/run_costs.h"
#include "engine/io/document/document.h"
#include "engine/train/training_options.h"

namespace ty {
namespace {

constexpr std::int64_t longestUnkeptNs = 60'000'000'000;

/// After an epoch, the run is kept only if training has run this many times as long as keeping last took.
constexpr std::int64_t workPerKeeping = 40;

FileLock lockOfNewRun(const RunStore& store, const std::string& id) {
    std::optional<FileLock> lock = store.lock(id);
    if (!lock)
        fail("another program is training run {}", id);
    return std::move(*lock);
}

} // namespace

RunRecord plannedRun(const Graph& graph, const TrainingSettings& settings, DataSource source,
                     std::string fingerprint) {
    if (resolvedDataPath(source.path) == source.path)
        source.path = realPath(source.path);
    return {.id = newId(),
            .startSeconds = secondsNow(),
            .settings = settingsOf(graph),
            .options = optionValuesOf(settings),
            .seed = settings.seed,
            .data = std::move(source),
            .fingerprint = std::move(fingerprint),
            .teacher = settings.teacher.empty() ? Path() : realPath(settings.teacher)};
}

TrainingSettings trainingSettingsOf(const RunRecord& run) {
    TrainingSettings settings{.seed = run.seed, .teacher = run.teacher};
    setOptions(settings, run.options);
    return settings;
}

RunRecorder::RunRecorder(RunStore store, RunRecord run, FileLock lock)
    : store_(std::move(store)),
      run_(std::move(run)),
      lock_(std::move(lock)),
      keptBestEpoch_(run_.bestEpoch) {}

RunRecorder::RunRecorder(RunStore store, RunRecord run, const Model& first)
    : store_(std::move(store)),
      run_(std::move(run)),
      lock_(lockOfNewRun(store_, run_.id)),
      keptBestEpoch_(0) {
    keepFirstModel(first);
    store_.write(run_);
}

void RunRecorder::keepFirstModel(const Model& first) const {
    const Path file = store_.modelFileOf(run_.id);
    withErrorContext(file.string(), [&] { writeDocument(file, first); });
}

std::optional<RunRecorder> RunRecorder::reopen(const RunStore& store, const std::string& id) {
    std::optional<FileLock> lock = store.contains(id) ? store.lock(id) : std::nullopt;
    if (!lock || !store.contains(id))
        return std::nullopt;
    return RunRecorder(store, store.read(id), std::move(*lock));
}

void RunRecorder::resume(Trainer& trainer, const std::string& fingerprint) const {
    if (fingerprint != run_.fingerprint)
        fail("{} has changed since run {} began, so the run cannot go on", run_.data.path.string(),
             run_.title());
    if (const Path file = store_.lastFileOf(run_.id); run_.steps > 0) {
        const Checkpoint checkpoint = readCheckpoint(file);
        withErrorContext(file.string(), [&] { trainer.resume(checkpoint); });
    }
}

/// Returns whether an epoch has ended since the last call.
bool RunRecorder::takeEpochs(const Trainer& trainer) {
    const std::int64_t whole = trainer.stepsDone() / trainer.stepsPerEpoch() - (trainer.isTestDue() ? 1 : 0);
    const bool hasEnded = whole > std::ssize(run_.epochs);
    for (std::int64_t at = std::ssize(run_.epochs); at < whole; ++at) {
        const Epoch& epoch = trainer.history().epochs.at(at);
        run_.epochs.push_back(
            {{epoch.accuracy(), epoch.loss()},
             {epoch.testAccuracy ? epoch.testAccuracy : epoch.testAgreement, epoch.testLoss},
             epoch.seconds});
    }
    // Only at an epoch's very end are the trainer's weights that epoch's.
    if (hasEnded && trainer.stepsDone() == whole * trainer.stepsPerEpoch() &&
        (!run_.best().merit() || run_.epochs.back().heldOut.merit() > run_.best().merit())) {
        run_.bestEpoch = whole;
        unkeptBest_ = tensorsOf(trainer.state(), false);
    }
    return hasEnded;
}

void RunRecorder::follow(const Trainer& trainer) {
    const bool isDue = takeEpochs(trainer) && sinceKept_.elapsedNs() >= workPerKeeping * keepingNs_;
    if (!trainer.isDone() && (isDue || sinceKept_.elapsedNs() >= longestUnkeptNs))
        keep(trainer);
}

void RunRecorder::keep(const Trainer& trainer, RunState state) {
    sinceKept_ = {};
    takeEpochs(trainer);
    if (run_.bestEpoch != keptBestEpoch_)
        writeCheckpoint(store_.bestFileOf(run_.id, run_.bestEpoch), {.tensors = unkeptBest_});
    Checkpoint last = trainer.checkpoint();
    if (state == RunState::Finished)
        last.tensors = tensorsOf(trainer.state(), false);
    writeCheckpoint(store_.lastFileOf(run_.id), last);
    run_.stepsPerEpoch = trainer.stepsPerEpoch();
    run_.steps = trainer.stepsDone();
    run_.state = state;
    store_.write(run_);
    if (std::error_code ignored; run_.bestEpoch != keptBestEpoch_)
        std::filesystem::remove(store_.bestFileOf(run_.id, std::exchange(keptBestEpoch_, run_.bestEpoch)),
                                ignored);
    unkeptBest_.clear();
    keepingNs_ = sinceKept_.elapsedNs();
    sinceKept_ = {};
}

void RunRecorder::finish(const Trainer& trainer, Graph graph, const DataPart& data,
                         const RunSettings& settings) {
    trainer.applyTo(graph);
    try {
        run_.costs = measureCosts(std::move(graph), data, settings);
    } catch (const Error& error) {
        run_.error = std::format("its latency could not be measured: {}", error.what());
    }
    keep(trainer, trainer.isDone() && !trainer.isTestDue() ? RunState::Finished : RunState::Unfinished);
}

} // namespace ty
