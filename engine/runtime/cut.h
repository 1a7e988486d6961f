#pragma once

#include "engine/analysis/analysis.h"
#include "engine/runtime/segment.h"

namespace ty {

/// A value that passes from one segment to the next.
struct Crossing {
    Value value;
    NodeId exit{};             ///< The Output node that gives it in the head.
    NodeId entry{};            ///< The Input node that takes it in the rest.
    bool decidesShape = false; ///< The rest is compiled anew for each value of it.
    bool isOpen = false;       ///< The rest is compiled anew for each shape of it.
};

/// A graph split where its shapes stop being known before a run.
struct Cut {
    Graph head; ///< Every node in it has inputs of concrete shapes.
    Graph rest; ///< Empty when the whole graph is static. Its entries have no shapes yet.
    std::vector<Crossing> crossings;
};

/// Whether the node finds out the shapes of its results as it runs, even when its inputs' are concrete.
bool hasOpenResults(const Graph& graph, const Registry& registry, const Analysis& analysis, NodeId id);

Cut cutStaticHead(const Graph& graph, const Analysis& analysis, const Registry& registry);

/// Everything about the head's latest run that the rest's shapes can depend on.
std::string outcomeOf(const std::vector<Crossing>& crossings, const Segment& head);

struct Continuation {
    Graph graph;
    std::map<NodeId, std::string> deadOutputs; ///< Each with the Switch that left it dead.
};

/// The rest of a cut as it is after the head's latest run: entries have shapes, and dead nodes are gone.
Continuation continueAfter(const Cut& cut, const Segment& head);

/// Gives an Input node one concrete type.
void fixInputType(Graph& graph, NodeId input, const TensorType& type);

} // namespace ty
