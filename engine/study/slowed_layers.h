#pragma once

#include "engine/profile/recorder.h"
#include "engine/quantise/calibrated_model.h"
#include "engine/study/comparison.h"

/// Finds the layers that are slower in int8, as where a quantiser costs more than its layer saves.
namespace ty {

/// Nanoseconds, by the layers' names.
using LayerTimes = std::map<std::string, double>;

/// Shares out a profile of `graph`, which is the prepared graph or an int8 form of it. A layer is charged for
/// its quantisers, and for all that follows it up to the next layer, since each form fuses other nodes.
LayerTimes timesByLayer(const Profile& profile, const Graph& graph, const Graph& prepared,
                        const Texts& layers);

/// The layers that lose clearly in every round, the worst first. A round has the times in f32 and in int8.
Texts slowedLayers(std::span<const Both<LayerTimes>> rounds);

/// Times both forms on these inputs, for roughly so many seconds. Returns slowed layers only if the whole
/// model is measurably faster with them in f32.
KeptLayers keptForSpeed(const CalibratedModel& model, const NamedInputs& inputs, double seconds);

} // namespace ty
