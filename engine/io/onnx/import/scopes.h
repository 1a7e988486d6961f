#pragma once

#include "engine/ir/graph.h"

#include <deque>

namespace onnx {
class AttributeProto;
}

namespace ty {

class OnnxValueTypes;

/// What the two branches of an If share.
struct OnnxFork {
    std::string name;
    std::string condition;
    std::map<Source, NodeId> switches; ///< The Switch for each outer value that enters the branches.
};

/// The names of one ONNX graph: the model's, a function's, a Loop's body or a branch of an If.
struct OnnxScope {
    OnnxScope* outer = nullptr; ///< The enclosing scope, whose names are visible here too.
    NodeId parent = topLevel;   ///< The parent of this scope's nodes. A branch uses its If's parent.
    OnnxFork* fork = nullptr;
    int port = 0; ///< The output port of the fork's Switches that feeds this branch.
    int depth = 0;
    std::string valuePrefix; ///< Tells the values of a function's instances apart.
    std::map<std::string, std::int64_t> opsets;
    std::map<std::string, const onnx::AttributeProto*> functionAttributes;
    std::map<std::string, Source> sources;
    std::shared_ptr<OnnxValueTypes> types; ///< Valid only while this scope's nodes are being added.

    /// Throws Error when the name is taken.
    void define(const std::string& name, const Source& source);
};

/// Turns ONNX value names into wires. An outer value enters a branch through a Switch, and a Loop's body
/// through a port. Names are resolved only in connectAll(), so a file's nodes may be in any order.
class OnnxWiring {
public:
    explicit OnnxWiring(Graph& graph) : graph_(graph) {}

    OnnxScope& addScope(OnnxScope scope);
    OnnxFork& addFork(OnnxFork fork) { return forks_.emplace_back(std::move(fork)); }

    /// Notes that a node of this scope reads these names.
    void addReader(NodeId node, OnnxScope& scope, Texts names);

    /// Notes that this input of a Merge reads the branch's value `name`.
    void addBranchResult(InputRef merge, OnnxScope& branch, const std::string& name);

    /// Throws Error for a name that is not defined.
    void connectAll();

private:
    struct Reader {
        NodeId node{};
        OnnxScope* scope = nullptr;
        Texts names;
    };

    struct BranchResult {
        InputRef merge;
        OnnxScope* branch = nullptr;
        std::string name;
    };

    Source resolve(OnnxScope& scope, const std::string& name);
    Value throughSwitch(OnnxScope& branch, const Source& data);
    bool isConstant(const Source& source) const;
    void connectBranchResult(const BranchResult& result);
    void gateIfNeeded(NodeId id, OnnxScope& scope);

    Graph& graph_;
    std::deque<OnnxScope> scopes_;
    std::deque<OnnxFork> forks_;
    std::deque<Reader> readers_;
    std::vector<BranchResult> branchResults_;
};

/// Throws Error past the limit on nesting.
void requireShallowScope(int depth);

} // namespace ty
