#pragma once

#include "engine/passes/autodiff/differentiate.h"

/// These functions find things in a graph by the names that users type. They throw Error for an unknown name.
namespace ty {

/// The value's imported name, or else its node's name, followed by ":port" if the node has several outputs.
std::string nameOfValue(const Graph& graph, Value value);

/// The value with this imported name, or the output of the node with this name, or "node:port".
Value findValue(const Graph& graph, const std::string& name);

/// The value that feeds the Output of this name, or else the result of findValue().
Value findOutputOrValue(const Graph& graph, const std::string& name);

/// Looks for an input of this name, then for a weight, and then for any value.
Source findSource(const Graph& graph, const std::string& name);

/// "scores" for the sum of an output or of any other value, "scores[0, 3]", "scores[3]" or "scores[max]" for
/// one element. Without a name, it is the first output.
Objective findObjective(const Graph& graph, const std::string& text);

} // namespace ty
