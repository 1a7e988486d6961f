#pragma once

#include "engine/ir/graph.h"

/// A knob is one number in a model: "NODE.ATTRIBUTE", or the name of a constant that holds a single number.
namespace ty {

struct Knob {
    std::string name;
    std::string value; ///< As it is now. Empty if it is unset.
};

/// Those of one node.
std::vector<Knob> knobsOf(const Graph& graph, NodeId id);

/// A list such as `strides` gets the number for each axis. Parameters that it sizes are left to be fitted.
/// Throws Error.
void setKnob(Graph& graph, const std::string& name, const std::string& value);

} // namespace ty
