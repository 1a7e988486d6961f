#pragma once

#include "engine/io/pytorch/trace.h"

/// What each port that reads a weight read in PyTorch. The exporter merges initializers that are equal, so
/// the weight's own name does not tell.
namespace ty {

struct WeightOrigin {
    enum class Kind : std::uint8_t { Unknown, Constant, Buffer, Parameter };

    Kind kind = Kind::Unknown;
    std::string name; ///< In the module.

    /// Tells apart the pieces that one parameter was cut into. Empty for a whole one.
    std::string piece;
    bool isTransposed = false;
    bool mayOverlap = false; ///< With another piece.
    std::string doubt;
};

/// By weight, and then by port. Only float weights are listed.
using WeightOrigins = std::map<std::string, std::map<InputRef, WeightOrigin>>;

/// For nodes without a call of their own, the module whose calls read their results.
using ServedModules = std::map<NodeId, std::string>;

WeightOrigins traceWeightOrigins(const Graph& graph, const PyTorchTrace& trace, const ServedModules& served);

/// The argument of its call that a port stands for. Empty if that is not known.
std::string argumentAt(const Node& node, int port, const TracedCall& call);

} // namespace ty
