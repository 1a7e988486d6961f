#pragma once

#include "engine/core/progress.h"
#include "engine/session/sample_runner.h"
#include "engine/train/agreement.h"
#include "engine/train/task.h"

namespace ty {

/// What a drop is counted in.
enum class Measure : std::uint8_t {
    Accuracy,
    Agreement, ///< The share of answers with the original's top class.
    R2,        ///< For an output without classes: the share of the original's variance that is kept.
};

/// "accuracy", "agreement" or "r2".
std::string_view nameOf(Measure measure);

/// Percentage points that a model loses against the original, with a 95% confidence interval.
struct Drop {
    double points = 0;
    double low = 0;
    double high = 0;
};

/// How a changed model's answers compare with the original's. Of several outputs, the worst counts.
struct Verdict {
    Measure measure = Measure::Agreement;
    std::string output;
    std::int64_t samples = 0;
    std::array<double, 2> scores{}; ///< The measure of the original and of the changed model, up to 1.
    Drop drop;
    Agreement agreement;

    /// Summed over the outputs: the mean KL divergence of classes, and 1 − R² of other values. It is smooth,
    /// so a few samples rank small changes that flip none of them.
    double divergence = 0;

    /// "loses 0.42 points of accuracy (0.10 to 0.75), on 5,000 samples"
    std::string describe() const;
};

Json toJson(const Verdict& verdict);

/// The fewest samples on which a model that flips none is shown to lose at most so many points.
std::int64_t leastSamplesFor(double points);

/// Keeps the original model's answers to some samples, and compares other models with them. Errors are
/// thrown as Error.
class Judge {
public:
    /// Samples past this many bytes of answers are left out.
    static constexpr std::int64_t mostAnswerBytes = std::int64_t{2} << 30;

    /// Labels that are classes make the first output's measure its accuracy, so a part with labels must have
    /// been opened for Scoring. The original runs on a sample when that is first needed.
    Judge(const Graph& original, RunSettings settings, DataPart part, const DataSource& source = {});

    std::int64_t samples() const { return samples_; }
    const SampleRuns& runs() const { return runs_; }

    /// `changed` has the original's inputs and outputs. It runs on the first `mostSamples`, rounded up to
    /// whole runs.
    Verdict judge(const Graph& changed, std::int64_t mostSamples = std::numeric_limits<std::int64_t>::max(),
                  const Progress& progress = {});

private:
    /// Null past the limit in bytes.
    const std::vector<Tensor>* answersTo(std::size_t index, const SampleRun& run);
    std::vector<double> accuraciesOf(const Tensor& scores, const SampleRun& run) const;

    Graph original_;
    RunSettings settings_;
    std::int64_t samples_;
    SampleRuns runs_;
    SampleRunner runner_;
    std::vector<AgreementCounter> counters_; ///< One for each output, with nothing counted.
    std::vector<std::vector<Tensor>> answers_;
    std::int64_t answerBytes_ = 0;

    struct Labels {
        Task task;
        BatchMaker batches;
    };
    std::optional<Labels> labels_;
};

} // namespace ty
