#pragma once

#include "engine/model/model.h"

/// Which PyTorch module each node belongs in. Paths here are the model's own text, not yet identifiers.
namespace ty::pytorch {

struct Place {
    Texts scope;
    std::string name;      ///< Empty where an exporter made the node's name up.
    bool isTraced = false; ///< The scope is that of a module which PyTorch's exporter saw.
    bool isInModule = false;
};

struct Places {
    std::map<NodeId, Place> nodes;
    std::map<Texts, std::string> classNames;
};

/// Takes the scopes from the Modules around a node, or else from what an import's names and metadata tell.
/// The graph must have no collapsed groups.
Places placesOf(const Graph& graph, const Metadata& metadata);

/// The weight's path in the module that it came from, as in {layer1, 0, conv1, weight}. Empty if an exporter
/// made its name up.
Texts pathOfWeight(const Graph& graph, const std::string& name);

/// Whether the weight's own name is made up, as onnx::MatMul_12 and val_3 are.
bool isAnonymousWeight(const std::string& name);

} // namespace ty::pytorch
