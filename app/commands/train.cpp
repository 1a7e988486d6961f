#include "app/commands/commands.h"
#include "app/commands/terminal.h"
#include "engine/core/text.h"
#include "engine/train/cautions.h"
#include "engine/train/preparation.h"

#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace ty::app {
namespace {

constexpr int exitInterrupted = 130;
constexpr std::int64_t progressIntervalNs = 200'000'000;

volatile std::sig_atomic_t interruptions = 0;

/// The first asks the loop to stop, and the second kills as usual.
void noteInterruption(int signal) {
    interruptions = 1;
    std::signal(signal, SIG_DFL);
}

std::string describeEpoch(const Trainer& trainer, std::int64_t epochs) {
    const Epoch& epoch = trainer.history().epochs.back();
    std::string line =
        std::format("Epoch {} of {}: loss {:.4g}", trainer.history().epochs.size(), epochs, epoch.loss());
    if (const std::optional<double> accuracy = epoch.accuracy())
        line += std::format(", accuracy {:.2f}%", 100 * *accuracy);
    if (epoch.testAccuracy)
        line += std::format(", test accuracy {:.2f}%", 100 * *epoch.testAccuracy);
    if (epoch.testLoss)
        line += std::format(", test loss {:.4g}", *epoch.testLoss);
    return line + std::format("; {} samples a second",
                              formatCount(std::llround(static_cast<double>(epoch.samples) / epoch.seconds)));
}

class TrainingCommand {
public:
    TrainingCommand(Model model, Trainer& trainer, const TrainArguments& arguments)
        : model_(std::move(model)),
          trainer_(trainer),
          arguments_(arguments),
          checkpoint_(arguments.target.string() + ".checkpoint") {}

    int run(const Path& source) {
        begin();
        try {
            learn();
        } catch (const Error& error) {
            showProgress({});
            keepCheckpoint();
            // Weights on their way to NaN are worth having, but not in place of those that the run began
            // with.
            if (dynamic_cast<const Divergence*>(&error) && trainer_.stepsDone() > 0 &&
                realPath(source) != realPath(arguments_.target))
                save();
            throw;
        }
        showProgress({});
        keepCheckpoint();
        if (interruptions != 0) {
            printNotice("note", std::format("stopped after {}; --resume goes on from {}",
                                            formatCount(trainer_.stepsDone(), "step"), checkpoint_.string()));
            return exitInterrupted;
        }
        save();
        return 0;
    }

private:
    void begin() {
        const bool exists = std::filesystem::exists(checkpoint_);
        if (arguments_.resumes && exists) {
            const Checkpoint stored = readCheckpoint(checkpoint_);
            blaming(checkpoint_.string(), [&] { trainer_.resume(stored); });
            printNotice("note", std::format("going on after {}", formatCount(trainer_.stepsDone(), "step")));
        } else if (exists) {
            refuseNewerCheckpoint(checkpoint_);
            printNotice("note", checkpoint_.string() + " will be replaced; --resume would go on from it");
        } else if (arguments_.resumes) {
            printNotice("note", checkpoint_.string() + " does not exist, so training starts afresh");
        }
        keptSteps_ = trainer_.stepsDone();
        std::signal(SIGINT, noteInterruption);
        std::signal(SIGTERM, noteInterruption);
    }

    void learn() {
        if (trainer_.owesTest())
            endEpoch();
        while (!trainer_.isDone() && trainer_.stepsDone() < arguments_.mostSteps && interruptions == 0) {
            trainer_.step();
            if (trainer_.stepsDone() % trainer_.stepsPerEpoch() == 0)
                endEpoch();
            else if (static_cast<double>(sinceKept_.elapsedNs()) > arguments_.checkpointSeconds * 1e9)
                keepCheckpoint();
            if (sinceShown_.elapsedNs() > progressIntervalNs)
                showStep();
        }
    }

    void endEpoch() {
        if (trainer_.owesTest())
            trainer_.test();
        showProgress({});
        printLine(describeEpoch(trainer_, arguments_.settings.epochs));
        keepCheckpoint();
    }

    void showStep() {
        sinceShown_ = {};
        const Epoch& epoch = trainer_.history().epochs.back();
        const double samplesLeft = static_cast<double>(trainer_.stepsInAll() - trainer_.stepsDone()) *
                                   static_cast<double>(arguments_.settings.batch);
        showProgress(std::format("{}; {:.0f} s left", describeEpoch(trainer_, arguments_.settings.epochs),
                                 samplesLeft * epoch.seconds / static_cast<double>(epoch.samples)));
    }

    void keepCheckpoint() {
        if (std::exchange(keptSteps_, trainer_.stepsDone()) != trainer_.stepsDone())
            writeCheckpoint(checkpoint_, trainer_.checkpoint());
        sinceKept_ = {};
    }

    void save() {
        trainer_.applyTo(model_.graph);
        for (const std::string& warning : saveModel(arguments_.target, model_))
            printNotice("warning", warning);
        if (arguments_.report.empty())
            return;
        Json report{{"format", "tensoryard-training"},
                    {"version", 1},
                    {"steps", trainer_.stepsDone()},
                    {"epochs", Json::array()},
                    {"losses", trainer_.history().losses}};
        for (const Epoch& epoch : trainer_.history().epochs)
            report["epochs"].push_back(epochToJson(epoch));
        writeReport(arguments_.report, report);
    }

    Model model_;
    Trainer& trainer_;
    const TrainArguments& arguments_;
    Path checkpoint_;
    std::int64_t keptSteps_ = 0;
    Stopwatch sinceKept_;
    Stopwatch sinceShown_;
};

/// Better now than after hours of training.
void requireWritable(const TrainArguments& arguments) {
    if (const std::string kind = extensionOf(arguments.target);
        kind != documentExtension && kind != onnxExtension)
        fail("{}: the trained model's name must end in .tyard or .onnx", arguments.target.string());
    for (const Path& path : {arguments.target, arguments.report}) {
        if (!path.empty() && ::access(realPath(path).parent_path().c_str(), W_OK) != 0)
            fail("{}: its folder is missing, or cannot be written to", path.string());
    }
}

} // namespace

int train(const ModelArguments& model, const DataArguments& data, const TrainArguments& arguments) {
    requireWritable(arguments);
    Model trained = openModel(model);
    applyShapes(trained.graph, model.choices);
    if (arguments.reseeds)
        blaming("--reset", [&] { reseedParameters(trained.graph); });
    const DataSet samples = openData(data, trained.graph);
    if (arguments.standardises)
        standardiseInputs(trained.graph, measureInputs(trained.graph, samples.training));
    nameClasses(trained.graph, samples.classes);
    Graph graph = trained.graph;
    blaming("--freeze", [&] { setFrozenByName(graph, arguments.frozen, true); });
    blaming("--unfreeze", [&] { setFrozenByName(graph, arguments.unfrozen, false); });
    for (const std::string& caution : cautionsFor(graph, true))
        printNotice("warning", caution);
    TrainingSettings settings = arguments.settings;
    settings.run = model.settings;
    settings.seed = data.choices.seed;
    Trainer trainer(Task(std::move(graph), data.loss), samples, settings);
    return TrainingCommand(std::move(trained), trainer, arguments).run(model.model);
}

} // namespace ty::app
