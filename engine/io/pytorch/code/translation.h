#pragma once

#include "engine/io/pytorch/code/listing.h"
#include "engine/io/pytorch/code/preparation.h"
#include "engine/ir/topology.h"

namespace ty::pytorch {

/// Writes each node as statements. Throws Error, naming the node, for what PyTorch code cannot express.
Listing translate(const PreparedModel& model, const Registry& registry);

/// What a value is in the code.
struct Operand {
    Expr expr;
    bool isNumber = false; ///< A number or bool of Python's, and not a tensor.
};

/// The rows that a port of a Switch gets: one mask, or their positions along each axis of its predicate.
struct RowChoice {
    Exprs indices;
    bool isMask = false;
    Expr test; ///< Whether there are any.
};

/// The state that the writers of all nodes share.
struct Translation {
    Translation(const PreparedModel& prepared, const Registry& operators);

    /// Writes the nodes of the top level, or of a Loop's body.
    void writeNodesIn(NodeId parent);
    void write(const Node& node);

    /// Follows a value back through the nodes that only pass it on.
    Source originOf(Source source) const;

    /// Whether the node only rearranges weights. It is written only if a reader needs its result as a tensor,
    /// so that a layer can take those weights first.
    bool rearrangesWeights(NodeId id) const { return weightMoves_.contains(id); }

    /// Whether the scope is that of one layer, such as a ReLU or an LSTM with its transposes.
    bool isLayerScope(const Texts& scope) const;

    Place placeOf(const Node& node) const;
    Exprs testsOf(const Guard& guard) const;
    void setTest(const Condition& condition, const Expr& test);

    /// Whether the size follows from the inputs' sizes.
    bool canExpress(const Dim& size) const;

    const PreparedModel& model;
    const Graph& graph;
    const Analysis& analysis;
    const Registry& registry;
    const Readers readers;

    Listing listing;
    Statements* statements = &listing.statements; ///< Where new statements go.
    Exprs loopGuard;                              ///< That of the Loops around them.
    std::set<NodeId> written;
    std::map<Value, Operand> values;
    std::map<std::pair<Source, int>, RowChoice> rowChoices; ///< By predicate and port.

    /// How the code reads each weight that a member holds. Nothing if its layout there is too different.
    std::map<std::string, Expr> weights;
    std::map<std::string, int> membersByContent;
    std::set<Texts> memberPaths;

private:
    void findLayerScopes();

    std::map<NodeId, std::vector<NodeId>> children_; ///< In the order in which they run.
    std::set<NodeId> weightMoves_;
    std::set<Texts> scopes_;
    std::set<Texts> compositeScopes_;
    std::map<Condition, std::size_t> testNumbers_;
    Exprs tests_;
};

} // namespace ty::pytorch
