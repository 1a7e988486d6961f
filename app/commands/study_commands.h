#pragma once

#include "app/commands/commands.h"
#include "engine/study/jobs.h"

/// The commands that ask "what if?". Each makes a job of its arguments, runs it, and prints the result.
namespace ty::app {

inline constexpr int exitLimitExceeded = 3;

struct StudyArguments {
    double seconds = 0; ///< Zero for the job's default.
    Path report;
};

struct CompareArguments : StudyArguments {
    Path other;
    std::optional<double> maxSlowdownPercent;
    std::optional<double> maxError;
    /// Applied to the baseline, on top of the settings that both models share.
    std::vector<std::function<void(RunSettings&)>> baselineSettings;
};

struct SweepArguments : StudyArguments {
    std::vector<SweepAxis> axes;
    Path table;
};

struct AdviseArguments : StudyArguments {
    bool tries = false;
    Path target;
};

struct QuantizeArguments : StudyArguments {
    Path target;
    QuantiseJob job; ///< quantize() fills in the job's model and data.
};

/// Returns the exit status.
int compare(const ModelArguments& model, const DataSource& data, const CompareArguments& arguments);
void sweep(const ModelArguments& model, const DataSource& data, const SweepArguments& arguments);
void advise(const ModelArguments& model, const DataSource& data, const AdviseArguments& arguments);
int quantize(const ModelArguments& model, const DataSource& data, const QuantizeArguments& arguments);

/// Saves a model whose graph was edited, without the places of the nodes that are gone.
void saveEdited(const Path& target, Model model);

/// Shows a job's progress and notes on the terminal.
JobObserver terminalObserver();

/// Reads the files that -i and --inputs name, and bundles them with the graph and the run settings.
StudiedModel studiedModelOf(Graph graph, const ModelArguments& arguments);

} // namespace ty::app
