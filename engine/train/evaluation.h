#pragma once

#include "engine/core/progress.h"
#include "engine/train/task.h"

namespace ty {

/// The samples of one class that were taken for one class.
struct Confusion {
    std::int64_t count = 0;
    std::vector<std::int64_t> firstSamples;
};

/// It has an accuracy if the task classifies, and else a loss.
struct Evaluation {
    std::int64_t samples = 0;
    std::int64_t batch = 0;
    std::optional<double> accuracy;
    std::optional<double> loss;
    double meanLatencyNs = 0; ///< Of a full batch's run, without loading or compiling.
    std::map<std::pair<std::int64_t, std::int64_t>, Confusion> confusion; ///< By true class and guess.
    std::map<NodeId, std::array<std::int64_t, 2>> branches; ///< The samples that left each Switch's ports.

    /// Of a regression, in the labels' own units. R² is the mean over the columns of the labels that vary.
    std::optional<double> rmse;
    std::optional<double> r2;
};

/// "RMSE 0.52, R² 0.913"
std::string describeRegression(const Evaluation& result);

/// 1 for a model with a Switch, so that each sample takes its own way, and else `wanted`.
std::int64_t batchForTests(const Task& task, std::int64_t wanted);

/// Throws Error, also for a `batch` that the model cannot take.
Evaluation evaluate(const Task& task, const BatchMaker& batches, std::int64_t batch,
                    const SessionOptions& options, const Progress& progress = {});

} // namespace ty
