#pragma once

#include "engine/worker/training_messages.h"

#include <QString>
#include <deque>

namespace ty::ui {

/// The figures of one training run, for plotting its curves.
struct TrainingCurves {
    QString title;
    std::int64_t epochs = 1;
    std::int64_t stepsPerEpoch = 1;
    std::vector<StepFigures> steps;
    std::vector<Evaluation> tests;   ///< One after each epoch.
    std::set<std::string> lossNames; ///< Of the parts in any step.
};

/// What training and evaluating have found out about the open model.
struct TrainingResults {
    std::string error;
    std::optional<DataSummary> data;
    std::vector<SampleCard> cards;
    std::optional<Evaluation> test;
    std::deque<TrainingCurves> runs; ///< Oldest first. The last is the one in progress, if one is.
    double samplesPerSecond = 0;
    double secondsPerStep = 0;

    /// For each node, the L2 norm of the gradients of all its weights, including those in its body. After
    /// training ends, only the zero norms are kept.
    std::map<NodeId, double> gradientSizes;
    Texts weightsWithoutGradient;

    /// The estimated time left in the run in progress.
    double secondsLeft() const {
        const TrainingCurves& run = runs.back();
        return secondsPerStep * static_cast<double>(run.epochs * run.stepsPerEpoch - std::ssize(run.steps));
    }
};

} // namespace ty::ui
