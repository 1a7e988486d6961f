#pragma once

#include "engine/core/os/files.h"
#include "engine/ir/graph.h"
#include "engine/model/metadata.h"

/// A model's weights as a safetensors file, under their names. Errors name the file.
namespace ty {

/// The outcome of loadWeights() for each name in the model and in the file.
struct WeightReport {
    struct Mismatch {
        std::string name;
        TensorType inModel;
        TensorType inFile;
    };

    Texts matched;                    ///< Loaded from the file.
    Texts converted;                  ///< Loaded, but converted from another float type.
    std::vector<Mismatch> mismatches; ///< Of another shape or type, and so left as they were.
    Texts missing;                    ///< Trainable weights and statistics that the file lacks.
    Texts unused;                     ///< In the file only.

    /// "loaded 3 weights; 1 of another shape or type, 2 missing, 0 unused"
    std::string summary() const;

    /// Returns a line for each of the `misfits`, and one each for `missing`, `unused` and `converted`. Long
    /// lists are shortened.
    Texts details() const;

    /// Throws Error, naming the file, if nothing was loaded from it.
    void requireMatch(const Path& file) const;
};

/// Replaces the weights that the file has under the same name and with the same shape. A module's
/// "block/conv.weight" is also found as PyTorch's "block.conv.weight". It also takes the state dict of
/// the model's PyTorch code, whose names follow from the model's `metadata` too. On an Error, nothing has
/// changed.
WeightReport loadWeights(Graph& graph, const Path& path, const Metadata& metadata);

void saveWeights(const Graph& graph, const Path& path);

} // namespace ty
