#include "engine/quantise/calibrated_model.h"

#include "engine/ir/kept_in_f32.h"

namespace ty {

CalibratedModel::CalibratedModel(const Graph& graph, RunSettings settings, std::span<const NamedInputs> runs,
                                 const QuantiseChoices& choices, const Progress& progress)
    : settings_(settings),
      prepared_(preparedForQuantising(graph)),
      converter_(prepared_, nodesKeptInF32(graph, choices.keptInF32), choices) {
    settings_.phase = Phase::Inference;
    settings_.precision = Precision::F32;
    ranges_ = calibrate(prepared_, settings_, converter_.valuesToCalibrate(), runs, progress);
}

std::vector<QuantisedLayer> CalibratedModel::int8Layers() const {
    std::vector<QuantisedLayer> layers = converter_.forms(ranges_);
    std::erase_if(layers, [](const QuantisedLayer& layer) { return !isInt8(layer.form); });
    return layers;
}

Graph CalibratedModel::toInt8(const KeptLayers& kept) const {
    return withoutProvenance(converterKeeping(kept).quantised(ranges_));
}

} // namespace ty
