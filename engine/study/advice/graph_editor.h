#pragma once

#include "engine/analysis/analysis.h"
#include "engine/ir/topology.h"
#include "engine/study/advice/advice.h"

namespace ty::advising {

class GraphEditor;

/// A remedy that edits the graph around one node.
struct Rewrite {
    std::string_view title;
    RemedyReach reach = RemedyReach::Model;
    /// Returns whether the node fits. If it does not, any edits are dropped.
    bool (*apply)(GraphEditor&, const Node&) = nullptr;
};

/// Rewrites the user's own graph. Unlike a pass's Rewriter, it follows wires through modules and collapsed
/// groups, and leaves those in place. Queries describe the graph as it was before the current rewrite.
class GraphEditor {
public:
    explicit GraphEditor(const Graph& graph);

    /// Applies the rewrite, if it fits the node and leaves the graph without errors.
    bool attempt(const Rewrite& rewrite, NodeId id);

    // Matching.

    const Graph& graph() const { return graph_; }
    NodeContext contextOf(const Node& node) const;

    /// Whether the node is valid, always runs as it is wired, and has no counterparts that would have to
    /// change with it.
    bool isEditable(const Node& node) const;

    /// The value that a port reads, and the ports that read a value. Neither names a module or its ports.
    std::optional<Value> sourceOf(const Node& node, int port) const;
    std::vector<InputRef> readersOf(Value value) const;

    /// These give null unless that node is editable and has one result.
    const Node* producerOf(const Node& node, int port = 0) const;
    const Node* onlyReaderOf(const Node& node) const;
    /// The producer, if nothing else reads it.
    const Node* ownProducerOf(const Node& node, int port = 0) const;

    // Editing.

    /// A node of ONNX's to insert. Its name is a suffix to that of the node beside it.
    static Node draft(const std::string& op, Attributes attributes = {});
    /// A draft that does what the node does to its input 0. Empty unless its other inputs are constants.
    std::optional<Node> draftOf(const Node& node);

    /// Puts the draft on the wire into this port, or on all wires from this node.
    NodeId insertBefore(InputRef port, Node draft);
    /// The same, but ports that read one value share one such node.
    void insertSharedBefore(InputRef port, Node draft);
    NodeId insertAfter(NodeId id, Node draft);

    /// Removes a node, and gives its input 0 to its readers. What only fed its other ports goes too.
    void dissolve(const Node& node);

    void update(NodeId id, const std::function<void(Node&)>& change) { edited_.update(id, change); }

    /// Binds a port to other values. They keep the role of the weight that it had.
    void bind(InputRef port, const Tensor& values);

private:
    const Node* editableOrNull(NodeId id) const;
    NodeId addBeside(NodeId id, Node draft, const Source& input);
    void removeIfUnread(NodeId id);

    Graph graph_;
    Graph edited_;
    Analysis analysis_;
    Readers readers_;
};

} // namespace ty::advising
