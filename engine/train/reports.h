#pragma once

#include "engine/train/trainer.h"

/// What is reported of training. docs/training.md documents the JSON formats, and scripts depend on them.
namespace ty {

/// `firstStep` is where a resumed run went on from.
Json trainingReport(const Trainer& trainer, std::int64_t firstStep = 0);
Json evaluationReport(const Evaluation& result, const Graph& graph);

/// A warning that names the weights that no gradient has reached. Empty if there are none.
std::string describeUntrainedWeights(const Trainer& trainer, const Graph& graph);

} // namespace ty
