#pragma once

#include "engine/analysis/analysis.h"
#include "engine/runtime/segment.h"

namespace ty {

/// A value that passes from one segment to the next.
struct Crossing {
    Value value;
    NodeId exit{};  ///< The Output node that produces it in Cut::head.
    NodeId entry{}; ///< The Input node that receives it in Cut::rest.
    /// Shapes depend on its contents, so the rest is compiled again for each new value.
    bool decidesShape = false;
    /// Its shape is known only at run time, so the rest is compiled again for each new shape.
    bool isOpen = false;
};

/// A graph split where its shapes stop being known before a run.
struct Cut {
    Graph head; ///< Every node in it has inputs of concrete shapes.
    Graph rest; ///< Empty when the whole graph is static. Its entry Inputs have no shapes yet.
    std::vector<Crossing> crossings;
};

/// Whether the shapes of the node's results are known only at run time, even when its input shapes are
/// concrete.
bool hasOpenResults(const Graph& graph, const Registry& registry, const Analysis& analysis, NodeId id);

Cut cutStaticHead(const Graph& graph, const Analysis& analysis, const Registry& registry);

/// A cache key that covers everything in the head's latest run on which the rest's shapes can depend.
std::string outcomeOf(const std::vector<Crossing>& crossings, const Segment& head);

struct Continuation {
    Graph graph;
    /// Each dead Output, with the name of the Switch that made it dead.
    std::map<NodeId, std::string> deadOutputs;
};

/// Specialises the rest of a cut to the head's latest run: its entry Inputs get shapes, and dead nodes are
/// removed.
Continuation continueAfter(const Cut& cut, const Segment& head);

/// Gives an Input node one concrete type.
void fixInputType(Graph& graph, NodeId input, const TensorType& type);

} // namespace ty
