#pragma once

#include "engine/formats/safetensors.h"
#include "engine/io/pytorch/code/modules.h"
#include "engine/model/model.h"

namespace ty {
class Registry;
} // namespace ty

namespace ty::pytorch {

struct TranslatedModel {
    Listing listing;
    Modules modules;

    /// By key. A key that loadWeights() would take for one of the model's weights, by its name and shape,
    /// holds that very weight. So no file can be read in two ways.
    std::map<std::string, StoredTensor> stateDict;
};

/// Throws Error, naming the node, for what PyTorch code cannot express.
TranslatedModel translateModel(const Model& model, const Registry& registry);

} // namespace ty::pytorch
