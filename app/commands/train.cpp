#include "app/commands/experiment_commands.h"
#include "app/commands/kept_training.h"
#include "app/commands/terminal.h"
#include "engine/core/interruption.h"
#include "engine/core/text.h"
#include "engine/io/pytorch/parameters.h"
#include "engine/train/group_start.h"
#include "engine/train/preparation.h"
#include "engine/train/reports.h"

#include <atomic>
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

namespace ty::app {
namespace {

constexpr int exitInterrupted = 130;
constexpr std::int64_t progressIntervalNs = 200'000'000;

/// After an epoch, a checkpoint is written only if training has run this many times as long as the last write
/// took. A checkpoint holds the whole history, so very short epochs would otherwise be dominated by it.
constexpr std::int64_t workPerCheckpoint = 10;

volatile std::sig_atomic_t interruptions = 0;

/// The first signal asks the training loop to stop, and a second one kills the process as usual.
void noteInterruption(int signal) {
    interruptions = 1;
    std::signal(signal, SIG_DFL);
}

std::atomic<std::chrono::steady_clock::time_point> terminatedAt =
    std::chrono::steady_clock::time_point::max();

void noteTermination(int signal) {
    terminatedAt = std::chrono::steady_clock::now();
    noteInterruption(signal);
}

/// mpirun sends SIGTERM on Ctrl+C and when a process has died, and kills the rest a quarter of a second
/// later. So the first process gives up a step that does not end soon, to write its checkpoint.
void giveUpIfTerminated() {
    if (std::chrono::steady_clock::now() - std::chrono::milliseconds(40) > terminatedAt.load())
        throw ProcessFailure(
            "the job was stopped in the middle of a step, by a signal or because a process died");
}

std::string describeEpoch(const Trainer& trainer, std::int64_t epochs) {
    const Epoch& epoch = trainer.history().epochs.back();
    std::string line =
        std::format("Epoch {} of {}: loss {:.4g}", trainer.history().epochs.size(), epochs, epoch.loss());
    if (!epoch.lossParts.empty())
        line += std::format(" ({})", join(epoch.lossParts, ", ", [&](const auto& part) {
                                return std::format("{} {:.4g}", part.first,
                                                   part.second / static_cast<double>(epoch.samples));
                            }));
    if (const std::optional<double> accuracy = epoch.accuracy())
        line += std::format(", accuracy {:.2f}%", 100 * *accuracy);
    if (epoch.testAccuracy)
        line += std::format(", test accuracy {:.2f}%", 100 * *epoch.testAccuracy);
    if (epoch.testAgreement)
        line += std::format(", test agreement with the teacher {:.2f}%", 100 * *epoch.testAgreement);
    if (epoch.testLoss)
        line += std::format(", test loss {:.4g}", *epoch.testLoss);
    line += std::format("; {} samples a second",
                        formatCount(std::llround(static_cast<double>(epoch.samples) / epoch.seconds)));
    if (epoch.communicationSeconds > 0)
        line += std::format("; communication {}, of which {} not hidden",
                            formatDuration(epoch.communicationSeconds * 1e9),
                            formatDuration(epoch.exposedSeconds * 1e9));
    return line;
}

Path checkpointBeside(const Path& target) { return target.string() + ".checkpoint"; }

/// A resumed run goes on with the weights that it began with, even where a new run would tie or split them.
Model openToTrain(ModelArguments model, const std::optional<Checkpoint>& resumed) {
    Model restored = openModel(model);
    if (!resumed || resumed->hasModuleParameters || !hasModuleParameters(restored.graph))
        return restored;
    model.keepsExportedWeights = true;
    Model exported = openModel(model);
    if (!needsExportedWeights(*resumed, restored.graph, exported.graph))
        return restored;
    printNotice("note", "this run began on the weights as the exporter merged or copied them, and goes on "
                        "so; a new run would train the module's own parameters");
    return exported;
}

/// Under mpirun, every process runs one. Only the first prints and writes.
class TrainingCommand {
public:
    TrainingCommand(Model model, Trainer& trainer, KeptTraining kept, const TrainArguments& arguments,
                    std::string revision)
        : model_(std::move(model)),
          revision_(std::move(revision)),
          trainer_(trainer),
          kept_(std::move(kept)),
          arguments_(arguments),
          checkpoint_(checkpointBeside(arguments.target)) {}

    int run(const Path& source, std::optional<Checkpoint> resumed) {
        begin(std::exchange(resumed, std::nullopt));
        try {
            learn();
        } catch (const std::runtime_error& error) {
            const bool hasDiverged = dynamic_cast<const Divergence*>(&error) != nullptr;
            if (group_.isFirst())
                keepWorkAfterFailure(source, hasDiverged);
            else if (hasDiverged)
                group_.barrier(); // The first has diverged too, and ends the job once it has saved.
            if (hasDiverged)
                kept_.fail(trainer_, error.what());
            throw;
        }
        if (!group_.isFirst())
            return 0;
        showProgress({});
        keepCheckpoint();
        kept_.finish(trainer_);
        nameUntrainedWeights();
        if (isStopped_ && isCheckpointLost_) {
            printNotice("note", "stopped with no checkpoint; the weights so far are in " +
                                    save(besideTarget()).string());
            return exitInterrupted;
        }
        if (isStopped_) {
            printNotice("note", std::format("stopped after {}; --resume goes on from {}",
                                            formatCount(trainer_.stepsDone(), "step"), checkpoint_.string()));
            return exitInterrupted;
        }
        if (const Path saved = save(arguments_.target); saved != arguments_.target)
            fail("{}: it changed during training, so it is left as it is; the trained model is {}",
                 arguments_.target.string(), saved.string());
        return 0;
    }

private:
    void keepWorkAfterFailure(const Path& source, bool hasDiverged) {
        showProgress({});
        // Another process may have failed after this one had updated its weights, but before it counted the
        // step.
        if (group_.size() == 1 || hasDiverged || trainer_.state().updates == countedUpdates_)
            keepCheckpoint();
        // The last weights before a divergence are worth saving, but must not replace the source model.
        const bool replacesSource = realPath(source) == realPath(arguments_.target);
        if (trainer_.stepsDone() > 0 && (isCheckpointLost_ || (hasDiverged && !replacesSource)))
            save(replacesSource ? besideTarget() : arguments_.target);
        if (group_.size() > 1 && keptSteps_ > 0 && !isCheckpointLost_ && !hasDiverged)
            printNotice("note",
                        std::format("--resume goes on from {}, after {}, with any number of processes",
                                    checkpoint_.string(), formatCount(keptSteps_, "step")));
    }

    void begin(const std::optional<Checkpoint>& resumed) {
        if (resumed) {
            withErrorContext(checkpoint_.string(), [&] { trainer_.resume(*resumed); });
            printNotice("note", std::format("going on after {}", formatCount(trainer_.stepsDone(), "step")));
        } else if (group_.isFirst() && std::filesystem::exists(checkpoint_)) {
            refuseNewerCheckpoint(checkpoint_);
            setUnfinishedRunAside();
        } else if (arguments_.resumes) {
            printNotice("note", checkpoint_.string() + " does not exist, so training starts afresh");
        }
        keptSteps_ = firstStep_ = trainer_.stepsDone();
        std::signal(SIGINT, noteInterruption);
        std::signal(SIGTERM, noteTermination);
        if (group_.size() == 1)
            return;
        std::signal(SIGUSR1, noteInterruption); // mpirun passes this one on, and kills nobody.
        printNotice("note", std::format("training in {} processes; the first has {}", group_.size(),
                                        formatCount(trainer_.conditions().threads, "thread")));
        if (!trainer_.sharesBatches())
            printNotice("warning", "the batch is too small to share, so each process computes all of it");
    }

    /// All processes stop at the same step, whichever of them was asked to.
    bool goesOn() {
        const auto holdsForAny = [this](bool own) {
            return std::ranges::max(group_.gather(std::array{own ? 1.0 : 0.0})) > 0;
        };
        const bool isAtEnd = trainer_.isDone() || trainer_.stepsDone() >= arguments_.mostSteps;
        if (!holdsForAny(isAtEnd || interruptions != 0))
            return true;
        isStopped_ = holdsForAny(interruptions != 0);
        return false;
    }

    /// Renames a checkpoint that is newer than the target, because it is the only result of an interrupted
    /// run.
    void setUnfinishedRunAside() const {
        namespace files = std::filesystem;
        if (std::error_code missing;
            !files::is_regular_file(checkpoint_) ||
            files::last_write_time(arguments_.target, missing) >= files::last_write_time(checkpoint_)) {
            printNotice("note", checkpoint_.string() + " will be replaced; --resume would go on from it");
            return;
        }
        const std::string aside = unusedName(checkpoint_.string() + ".old",
                                             [](const std::string& name) { return files::exists(name); });
        files::rename(checkpoint_, aside);
        printNotice(
            "note",
            std::format("{} held an unfinished run, which --resume would have gone on from; it is now {}",
                        checkpoint_.string(), aside));
    }

    void learn() {
        const std::function<void()> check =
            group_.size() > 1 && group_.isFirst() ? giveUpIfTerminated : nullptr;
        const InterruptionScope scope(check);
        countedUpdates_ = trainer_.state().updates;
        if (trainer_.isTestDue())
            endEpoch();
        for (kept_.follow(trainer_); goesOn(); kept_.follow(trainer_)) {
            trainer_.step();
            countedUpdates_ = trainer_.state().updates;
            if (trainer_.stepsDone() % trainer_.stepsPerEpoch() == 0)
                endEpoch();
            else if (static_cast<double>(sinceKept_.elapsedNs()) > arguments_.checkpointSeconds * 1e9)
                keepCheckpoint();
            if (sinceShown_.elapsedNs() > progressIntervalNs)
                showStep();
        }
    }

    void endEpoch() {
        const std::optional<Evaluation> test =
            trainer_.isTestDue() ? std::optional(trainer_.test()) : std::nullopt;
        showProgress({});
        printLine(describeEpoch(trainer_, arguments_.settings.epochs));
        if (test && test->rmse)
            printLine("  test " + describeRegression(*test));
        for (const auto& [name, counts] : trainer_.history().epochs.back().branches)
            printLine(std::format("  {}: {}", name, counts.describeShares()));
        nameUntrainedWeights();
        if (sinceKept_.elapsedNs() >= workPerCheckpoint * keepingNs_)
            keepCheckpoint();
    }

    void nameUntrainedWeights() {
        const std::string warning = describeUntrainedWeights(trainer_, model_.graph);
        if (trainer_.stepsDone() > firstStep_ && !warning.empty() && !std::exchange(hasNamedUntrained_, true))
            printNotice("warning", warning);
    }

    void showStep() {
        sinceShown_ = {};
        const Epoch& epoch = trainer_.history().epochs.back();
        const double samplesLeft = static_cast<double>(trainer_.stepsInAll() - trainer_.stepsDone()) *
                                   static_cast<double>(arguments_.settings.batch);
        showProgress(std::format("{}; {:.0f} s left", describeEpoch(trainer_, arguments_.settings.epochs),
                                 samplesLeft * epoch.seconds / static_cast<double>(epoch.samples)));
    }

    /// Writes a checkpoint. If that fails, it warns and training continues.
    void keepCheckpoint() {
        if (group_.isFirst() && std::exchange(keptSteps_, trainer_.stepsDone()) != trainer_.stepsDone()) {
            const Stopwatch clock;
            try {
                Checkpoint checkpoint = trainer_.checkpoint();
                checkpoint.settings[KeptTraining::runSetting] = kept_.id();
                writeCheckpoint(checkpoint_, checkpoint, arguments_.target);
                isCheckpointLost_ = false;
            } catch (const Error& error) {
                if (!std::exchange(isCheckpointLost_, true))
                    printNotice("warning",
                                std::format("{}; training goes on without a checkpoint", error.what()));
            }
            keepingNs_ = clock.elapsedNs();
        }
        sinceKept_ = {};
    }

    Path besideTarget() const {
        const std::string extension = arguments_.target.extension();
        return unusedName(
                   Path(arguments_.target).replace_extension().string() + "-trained",
                   [&](const std::string& stem) { return std::filesystem::exists(stem + extension); }) +
               extension;
    }

    /// Returns the path that was written, which differs from `path` if that file changed during training.
    Path save(Path path) {
        if (const std::string revision = revisionOf(path); !revision.empty() && revision != revision_)
            path = besideTarget();
        trainer_.applyTo(model_.graph);
        printNotices("warning", saveModel(path, model_));
        writeTrainingReport();
        return path;
    }

    void writeTrainingReport() const {
        if (!arguments_.report.empty())
            writeReport(arguments_.report, trainingReport(trainer_, firstStep_));
    }

    ProcessGroup& group_ = processGroup();
    Model model_;
    std::string revision_; ///< The target file's revision before training began.
    Trainer& trainer_;
    KeptTraining kept_;
    const TrainArguments& arguments_;
    Path checkpoint_;
    std::int64_t firstStep_ = 0;
    std::int64_t keptSteps_ = 0;
    std::int64_t keepingNs_ = 0;
    std::uint64_t countedUpdates_ =
        0; ///< The training state's, after the latest step that is in the history.
    bool isStopped_ = false;
    bool isCheckpointLost_ = false;
    bool hasNamedUntrained_ = false;
    Stopwatch sinceKept_;
    Stopwatch sinceShown_;
};

} // namespace

int train(const ModelArguments& model, const DataSource& data, const TrainArguments& arguments) {
    ProcessGroup& group = processGroup();
    if (group.isFirst())
        requireWritableResults(arguments.target, arguments.report);
    else
        muteTerminal();
    const std::string revision = revisionOf(arguments.target);
    const Path checkpoint = checkpointBeside(arguments.target);
    std::optional<Checkpoint> resumed = readCheckpointForAll(
        group, arguments.resumes && std::filesystem::exists(checkpoint) ? checkpoint : Path());
    Model trained = openToTrain(model, resumed);
    applyShapes(trained.graph, model.choices);
    TrainingStart start = arguments.start;
    start.leavesTables = resumed && !resumed->settings.contains(fittedTableSetting);
    const DataSet samples =
        prepareForTraining(trained, data, start, [](const Texts& notes) { printNotices("note", notes); });
    Graph graph = trained.graph;
    if (resumed)
        settleDoubts(graph, *resumed);
    setFrozenByName(graph, arguments.frozen, arguments.unfrozen);
    TrainingSettings settings = arguments.settings;
    settings.run = model.settings;
    settings.seed = data.choices.seed;
    Trainer trainer(Task(graph, data.choices.loss, data.classAxis), samples, settings, &group);
    KeptTraining kept;
    if (arguments.keepsRun && group.isFirst()) {
        Model first = trained;
        first.graph = std::move(graph);
        kept = KeptTraining(storeFor(model.model, arguments.target, arguments.runsFolder), first, trainer,
                            settings, data, samples, resumed);
    }
    return TrainingCommand(std::move(trained), trainer, std::move(kept), arguments, revision)
        .run(model.model, std::move(resumed));
}

} // namespace ty::app
