#pragma once

#include "engine/core/progress.h"
#include "engine/train/task.h"

namespace ty {

class ProcessGroup;

/// One cell of the confusion matrix: the samples with one true class and one predicted class.
struct Confusion {
    std::int64_t count = 0;
    std::vector<std::int64_t> firstSamples;
};

/// The predictions of one true class that took one branch.
struct BranchClass {
    std::int64_t count = 0;
    std::int64_t right = 0;
    std::vector<std::int64_t> firstSamples;
};

/// What took one port of a Switch. With a Switch on tokens, a sample counts once for each token that it sent.
struct BranchClasses {
    NodeId node{};
    int port = 0;
    std::map<std::int64_t, BranchClass> classes;

    std::int64_t count() const;

    /// The model's accuracy on what took this branch. Empty if nothing did.
    std::optional<double> accuracy() const;
};

/// What a regression gave for one sample, in the labels' units.
struct Prediction {
    std::int64_t sample = 0;
    double actual = 0;
    double predicted = 0;
};

/// The metrics of a model on a data set: an accuracy for classification, and otherwise a loss.
struct Evaluation {
    std::int64_t samples = 0;
    std::int64_t batch = 0;
    std::optional<double> accuracy;
    std::optional<double> loss;
    double meanLatencyNs = 0; ///< The mean time to run a full batch, without loading or compiling.
    /// Keyed by true class and predicted class.
    std::map<std::pair<std::int64_t, std::int64_t>, Confusion> confusion;
    BranchCounts branches;                      ///< The samples or tokens that took each port.
    std::vector<BranchClasses> classesByBranch; ///< For classification, by Switch and then by port.

    /// For regression only. RMSE is in the labels' units. R² is averaged over the label columns that vary.
    std::optional<double> rmse;
    std::optional<double> r2;
    /// For a regression of one number: up to 2,000 samples, evenly spread.
    std::vector<Prediction> predictions;

    /// For a student on samples without labels, the share of its answers that have the teacher's top class.
    /// The loss is then its divergence from the teacher.
    std::optional<double> agreement;
};

/// "RMSE 0.52, R² 0.913"
std::string describeRegression(const Evaluation& result);

/// Returns `wanted`, or 1 for a model whose Switch would make one choice for a batch, so that a sample's
/// result does not depend on its neighbours.
std::int64_t batchForTests(const Task& task, const BatchMaker& batches, std::int64_t wanted);

/// Throws Error, also for a `batch` that the model cannot take. The processes of a `group` take turns at the
/// batches. The accuracy, the loss, RMSE and R² are then those of all samples, and the rest is of this one's.
Evaluation evaluate(const Task& task, const BatchMaker& batches, std::int64_t batch,
                    const SessionOptions& options, const Progress& progress = {},
                    ProcessGroup* group = nullptr);

} // namespace ty
