#pragma once

#include "engine/io/pytorch/trace.h"

/// The PyTorch tensor that a port's weight stands for. The exporter merges equal initializers, so the
/// weight's name alone does not identify it.
namespace ty {

struct WeightOrigin {
    enum class Kind : std::uint8_t { Unknown, Constant, Buffer, Parameter };

    Kind kind = Kind::Unknown;
    std::string name; ///< The tensor's name in the PyTorch module.

    /// Tells apart the pieces that one parameter was cut into. Empty for a whole one.
    std::string piece;
    bool isTransposed = false;
    bool mayOverlap = false; ///< Whether this piece may overlap another.
    std::string doubt;
};

/// By weight, and then by port. Only float weights are listed.
using WeightOrigins = std::map<std::string, std::map<InputRef, WeightOrigin>>;

/// Maps each node that has no traced call to the PyTorch module whose calls read its results.
using ServedModules = std::map<NodeId, std::string>;

WeightOrigins traceWeightOrigins(const Graph& graph, const PyTorchTrace& trace, const ServedModules& served);

/// The argument of the traced call that corresponds to this port. Empty if that is not known.
std::string argumentAt(const Node& node, int port, const TracedCall& call);

} // namespace ty
