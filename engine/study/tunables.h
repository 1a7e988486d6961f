#pragma once

#include "engine/ir/graph.h"

/// A tunable is one number in a model: "NODE.ATTRIBUTE", or the name of a constant that holds a single
/// number.
namespace ty {

struct Tunable {
    std::string name;
    std::string value; ///< As it is now. Empty if it is unset.
};

/// Those of one node.
std::vector<Tunable> tunablesOf(const Graph& graph, NodeId id);

/// A list such as `strides` gets the number for each axis. Parameters that it sizes are left to be fitted.
/// Throws Error.
void setTunable(Graph& graph, const std::string& name, const std::string& value);

} // namespace ty
