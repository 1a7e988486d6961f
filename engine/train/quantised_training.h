#pragma once

#include "engine/runtime/training_state.h"

/// An int8 model trains as an f32 model that rounds wherever the int8 model does.
namespace ty {

/// Replaces the codes of each int8 layer with trainable f32 master weights of the same name, and each
/// quantiser with a FakeQuantize, through which gradients pass. Scales and zero points stay as they are. A
/// model without quantisers is returned unchanged.
Graph withMasterWeights(Graph graph);

/// Gives the model's weights their trained values, and rounds master weights to codes again.
void applyTrainedWeights(Graph& graph, const TrainingState& state);

} // namespace ty
