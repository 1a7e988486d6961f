#include "engine/io/onnx/import/scopes.h"

#include "engine/core/error.h"
#include "engine/formats/json.h"
#include "engine/ir/bodies.h"

#include <algorithm>

namespace ty {

void OnnxScope::define(const std::string& name, const Source& source) {
    if (!sources.emplace(name, source).second)
        fail("the value '{}' is defined twice", name);
}

void requireShallowScope(int depth) {
    if (depth > maxNesting)
        fail("subgraphs and functions are nested more than {} deep", maxNesting);
}

OnnxScope& OnnxWiring::addScope(OnnxScope scope) {
    requireShallowScope(scope.depth);
    return scopes_.emplace_back(std::move(scope));
}

void OnnxWiring::addReader(NodeId node, OnnxScope& scope, Texts names) {
    readers_.push_back({node, &scope, std::move(names)});
}

void OnnxWiring::addBranchResult(InputRef merge, OnnxScope& branch, const std::string& name) {
    branchResults_.push_back({merge, &branch, name});
}

void OnnxWiring::connectAll() {
    // This iterates over a copy, because resolving a name can add a Switch to `readers_`. Such a Switch is
    // already wired, but may still need a gate.
    for (const Reader& reader : std::deque(readers_)) {
        withErrorContext(std::string(graph_.node(reader.node).name), [&] {
            for (int port = 0; port < std::ssize(reader.names); ++port) {
                if (!reader.names[port].empty())
                    graph_.connect({reader.node, port}, resolve(*reader.scope, reader.names[port]));
            }
        });
    }
    for (const BranchResult& result : branchResults_)
        withErrorContext(result.branch->fork->name, [&] { connectBranchResult(result); });
    for (std::size_t index = 0; index < readers_.size();) {
        const Reader& reader = readers_[index++];
        gateIfNeeded(reader.node, *reader.scope);
    }
}

Source OnnxWiring::resolve(OnnxScope& scope, const std::string& name) {
    if (const auto known = scope.sources.find(name); known != scope.sources.end())
        return known->second;
    if (!scope.outer)
        fail("it reads '{}', which nothing in the model gives", name);
    Source source = resolve(*scope.outer, name);
    if (scope.fork && !isConstant(source)) {
        source = throughSwitch(scope, source);
    } else if (!scope.fork && std::holds_alternative<Value>(source)) {
        const NodeId input = addBodyInput(graph_, scope.parent, validUtf8(name));
        graph_.connect(inputRefOf(graph_, graph_.node(input)), source);
        source = Value{input, 0};
    }
    return scope.sources[name] = source;
}

Value OnnxWiring::throughSwitch(OnnxScope& branch, const Source& data) {
    OnnxFork& fork = *branch.fork;
    if (!fork.switches.contains(data)) {
        const Source condition = resolve(*branch.outer, fork.condition);
        const NodeId id = graph_.add({.name = fork.name + "/Switch",
                                      .op = "Switch",
                                      .domain = std::string(ownDomain),
                                      .inputs = {data, condition},
                                      .outputs = Texts(2),
                                      .parent = branch.parent});
        fork.switches[data] = id;
        addReader(id, *branch.outer, {});
    }
    return {fork.switches.at(data), branch.port};
}

/// Constants stay outside the control flow, so that they can be folded and packed.
bool OnnxWiring::isConstant(const Source& source) const {
    const auto* value = std::get_if<Value>(&source);
    return !value || graph_.node(value->node).is("Constant");
}

void OnnxWiring::connectBranchResult(const BranchResult& result) {
    OnnxScope& branch = *result.branch;
    Source source = resolve(branch, result.name);
    if (isConstant(source)) {
        const NodeId id = graph_.add({.name = branch.fork->name + (branch.port == 1 ? "/then" : "/else"),
                                      .op = "Identity",
                                      .inputs = {source},
                                      .outputs = Texts(1),
                                      .parent = branch.parent});
        addReader(id, branch, {});
        source = Value{id, 0};
    }
    graph_.connect(result.merge, source);
}

/// Gates a node inside a branch if it would otherwise run whichever branch is taken: a node that reads only
/// constants, or a Module, which may contain such nodes.
void OnnxWiring::gateIfNeeded(NodeId id, OnnxScope& scope) {
    const Node& node = graph_.node(id);
    const bool runsAnyway =
        node.is(own::module) ||
        std::ranges::all_of(node.inputs, [this](const Source& source) { return isConstant(source); });
    if (scope.fork && runsAnyway && !node.is("Constant"))
        graph_.connect({id, gatePort}, throughSwitch(scope, resolve(*scope.outer, scope.fork->condition)));
}

} // namespace ty
