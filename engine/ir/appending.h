#pragma once

#include "engine/ir/operator.h"

/// For code that builds a graph for users to see, and not one that stands for another.
namespace ty {

/// Unlike Registry::get(), it finds operators of any domain. Throws std::logic_error if there is none.
const Operator& definitionNamed(const Registry& registry, OperatorName name);

/// Adds a wired node with exactly these attributes, and returns its first result.
Value appendNode(Graph& graph, const std::string& name, const Operator& definition,
                 std::vector<Source> inputs, Attributes attributes = {}, NodeId parent = topLevel);

/// Adds all of another graph's nodes and weights, and returns the nodes' new ids. A name that is taken gets a
/// suffix, unless it is that of an equal weight.
std::map<NodeId, NodeId> appendGraph(Graph& graph, const Graph& other);

/// Makes each reader of a key read its value instead.
void rewireReaders(Graph& graph, const std::map<Value, Source>& replacements);

} // namespace ty
