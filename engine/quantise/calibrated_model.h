#pragma once

#include "engine/quantise/int8_converter.h"

namespace ty {

/// A model that is calibrated once, and can then be converted with any of its layers left in f32. Errors are
/// thrown as Error.
class CalibratedModel {
public:
    CalibratedModel(const Graph& graph, RunSettings settings, std::span<const NamedInputs> runs,
                    const QuantiseChoices& choices, const Progress& progress = {});

    /// The settings for inference in f32.
    const RunSettings& settings() const { return settings_; }

    /// The f32 graph that is converted. Its nodes keep their ids in each int8 graph.
    const Graph& prepared() const { return prepared_; }
    const CalibratedRanges& ranges() const { return ranges_; }

    Int8Converter converterKeeping(const KeptLayers& kept) const { return converter_.keeping(kept); }

    /// The layers and embeddings that become int8 unless they are kept.
    std::vector<QuantisedLayer> int8Layers() const;
    Graph toInt8(const KeptLayers& kept = {}) const;

private:
    RunSettings settings_;
    Graph prepared_;
    Int8Converter converter_;
    CalibratedRanges ranges_;
};

} // namespace ty
