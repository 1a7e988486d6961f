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
    std::map<Source, NodeId> switches; ///< By the value that each lets in.
};

/// The names of one ONNX graph: the model's, a function's, a Loop's body or a branch of an If.
struct OnnxScope {
    OnnxScope* outer = nullptr; ///< Whose names it may read too.
    NodeId parent = topLevel;   ///< Of its nodes. A branch has its If's.
    OnnxFork* fork = nullptr;
    int port = 0; ///< Of the fork's Switches.
    int depth = 0;
    std::string valuePrefix; ///< Tells the values of a function's instances apart.
    std::map<std::string, std::int64_t> opsets;
    std::map<std::string, const onnx::AttributeProto*> functionAttributes;
    std::map<std::string, Source> sources;
    std::shared_ptr<OnnxValueTypes> types; ///< Only while its nodes are being added.

    /// Throws Error when the name is taken.
    void define(const std::string& name, const Source& source);
};

/// Turns names into wires. An outer value enters a branch through a Switch, and a Loop's body through a
/// port. It all happens at the end, so a file's nodes may be in any order.
class OnnxWiring {
public:
    explicit OnnxWiring(Graph& graph) : graph_(graph) {}

    OnnxScope& addScope(OnnxScope scope);
    OnnxFork& addFork(OnnxFork fork) { return forks_.emplace_back(std::move(fork)); }

    /// Notes that a node of this scope reads these names.
    void addReader(NodeId node, OnnxScope& scope, Texts names);

    /// Notes that a Merge's input is what a branch gives under this name.
    void addBranchResult(InputRef merge, OnnxScope& branch, const std::string& name);

    /// Throws Error for a name that nothing gives.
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
