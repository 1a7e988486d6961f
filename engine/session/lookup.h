#pragma once

#include "engine/passes/autodiff/differentiate.h"

/// Finding things in a graph by the names that users type. Each throws Error for an unknown name.
namespace ty {

/// Its imported name, or else its node's, with ":port" after that where there are several.
std::string nameOfValue(const Graph& graph, Value value);

/// The value with this imported name, or the output of the node with this name, or "node:port".
Value findValue(const Graph& graph, const std::string& name);

/// The value that the Output of this name gives, or else any value.
Value findOutputOrValue(const Graph& graph, const std::string& name);

/// An input, a weight, or else any value.
Source findSource(const Graph& graph, const std::string& name);

/// "scores" for the sum of an output or of any other value, "scores[0, 3]", "scores[3]" or "scores[max]" for
/// one element. Without a name, it is the first output.
Objective findObjective(const Graph& graph, const std::string& text);

} // namespace ty
