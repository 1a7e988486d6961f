#pragma once

#include "engine/analysis/analysis.h"
#include "engine/io/pytorch/code/places.h"

namespace ty::pytorch {

/// What the outputs need of a model, without Modules, and with its rows divided.
struct PreparedModel {
    Graph graph;
    Analysis analysis; ///< A size that changes between a Loop's iterations is unknown here.
    Places places;

    std::set<Dim> symbols; ///< The open sizes of the inputs, renamed to identifiers.

    /// The nodes whose results the analysis may know, but which training or a phase would change.
    std::set<NodeId> variableNodes;

    /// Identities on a Switch's predicate, each with the port that training takes instead.
    std::map<NodeId, int> trainingPorts;

    /// The weights that stand for computed constants, each with the name of the node that gave it.
    std::map<std::string, std::string> foldedWeights;
};

/// Throws Error, naming the nodes, for a model with errors.
PreparedModel prepare(const Model& model, const Registry& registry);

} // namespace ty::pytorch
