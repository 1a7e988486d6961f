#pragma once

#include "app/commands/commands.h"
#include "engine/quantise/quantisation.h"
#include "engine/study/sweep.h"

/// The commands that ask "what if?". The window runs them too, and reads their JSON.
namespace ty::app {

inline constexpr int exitGateFailed = 3;

struct StudyArguments {
    double seconds = 0;
    Path report;
    bool tellsProgress = false; ///< In lines on standard output, for the window.

    /// Shows it on the terminal, or tells it.
    Progress progress() const;
};

struct CompareArguments : StudyArguments {
    Path other;
    std::optional<double> maxSlowdownPercent;
    std::optional<double> maxError;
    std::vector<std::function<void(RunSettings&)>> baselineSettings; ///< Applied over those of both.
};

struct SweepArguments : StudyArguments {
    std::vector<SweepAxis> axes;
    Path table;
    Texts commandLine;    ///< Without the program.
    Path continued;       ///< A child's work: the sweep so far, to which it adds one pass.
    std::string cappedTo; ///< The instruction set of that pass.
};

struct AdviseArguments : StudyArguments {
    bool tries = false;
    Path target;
};

struct QuantizeArguments : StudyArguments {
    Path target;
    QuantiseChoices choices;
    std::optional<std::size_t> mostSamples;
    int weightBits = 0; ///< Zero leaves it to this CPU.
};

/// Returns the exit status.
int compare(const ModelArguments& model, const DataArguments& data, const CompareArguments& arguments);
void sweep(const ModelArguments& model, const DataArguments& data, const SweepArguments& arguments);
void advise(const ModelArguments& model, const DataArguments& data, const AdviseArguments& arguments);
void quantize(const ModelArguments& model, const DataArguments& data, const QuantizeArguments& arguments);

/// Empty for a part without labels.
Grader graderFor(const DataPart& part, const DataArguments& data);

/// With the files of -i read, and the first samples of the `data`, if there is any, in its Inputs.
Contender contenderOf(Graph graph, const ModelArguments& model, const std::optional<DataPart>& data);

/// The test part of --data, or else all of it. Empty without that option.
std::optional<DataPart> testedPartOf(const DataArguments& data, const Graph& graph,
                                     const ModelArguments& model, DataPurpose purpose);

} // namespace ty::app
