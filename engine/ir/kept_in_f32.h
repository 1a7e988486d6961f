#pragma once

#include "engine/ir/graph.h"

/// A node can be marked so that quantising leaves it, and all inside it, in f32. The mark changes no run.
namespace ty {

inline constexpr std::string_view keptInF32Attribute = "tensoryard.kept_in_f32";

bool isKeptInF32(const Node& node);

/// Does nothing to an input, an output or a Constant, which compute nothing.
void setKeptInF32(Graph& graph, NodeId id, bool isKept);

Graph withoutF32Marks(Graph graph);

/// The marked nodes, the named ones, and all inside either. A name also stands for each node whose path
/// starts with it. Throws Error for a name that stands for none.
std::set<NodeId> nodesKeptInF32(const Graph& graph, const Texts& names = {});

} // namespace ty
