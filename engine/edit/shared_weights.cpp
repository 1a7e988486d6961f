#include "engine/edit/shared_weights.h"

#include "engine/edit/modules.h"
#include "engine/ir/bodies.h"

namespace ty {
namespace {

bool sharesWeights(const Node& instance) {
    const auto* flag = attributeOf<std::int64_t>(instance, sharesWeightsAttribute);
    return flag && *flag != 0;
}

/// Null unless the port is bound to something that training changes.
const std::string* learnedWeightAt(const Graph& graph, InputRef inputRef) {
    const std::string* name = graph.node(inputRef.node).boundWeight(inputRef.port);
    return name && graph.weights().at(*name).role != WeightRole::Constant ? name : nullptr;
}

/// A port that has its own weight, but should use the weight on the same port of `owner`.
struct PendingTie {
    InputRef inputRef;
    NodeId owner{};
    bool fits = false;
};

std::vector<PendingTie> pendingTies(const Graph& graph) {
    std::map<std::string, NodeId> owners;
    std::vector<const Node*> sharers;
    for (const Node* instance : graph.nodesOf(own::module)) {
        if (sharesWeights(*instance))
            sharers.push_back(instance);
        else
            owners.emplace(moduleNameOf(*instance), instance->id);
    }
    std::vector<PendingTie> ties;
    for (const Node* sharer : sharers) {
        const std::string module = moduleNameOf(*sharer);
        if (module.empty())
            continue;
        for (const auto& [owner, id] :
             counterparts(graph, owners.emplace(module, sharer->id).first->second, sharer->id)) {
            for (int port = 0; port < graph.node(id).inputCount(); ++port) {
                const std::string* own = learnedWeightAt(graph, {id, port});
                const std::string* shared = learnedWeightAt(graph, {owner, port});
                if (own && shared && *own != *shared)
                    ties.push_back({{id, port},
                                    owner,
                                    graph.weights().at(*own).tensor.type() ==
                                        graph.weights().at(*shared).tensor.type()});
            }
        }
    }
    return ties;
}

} // namespace

std::set<NodeId> tieSharedWeights(Graph& graph) {
    std::set<NodeId> tied;
    for (const auto& [inputRef, owner, fits] : pendingTies(graph)) {
        if (fits) {
            graph.connect(inputRef, graph.node(owner).source(inputRef.port));
            tied.insert(inputRef.node);
        }
    }
    if (!tied.empty())
        graph.removeUnusedWeights();
    return tied;
}

std::vector<Diagnostic> sharingWarnings(const Graph& graph) {
    std::vector<Diagnostic> warnings;
    for (const auto& [inputRef, owner, fits] : pendingTies(graph)) {
        if (fits || (!warnings.empty() && warnings.back().node == inputRef.node))
            continue;
        warnings.push_back(
            {Severity::Warning, inputRef.node, std::nullopt,
             std::format("it keeps a weight of its own, since it needs {} and {} has {}; give them the same "
                         "settings and inputs",
                         toString(graph.boundTensor(graph.node(inputRef.node), inputRef.port)->type()),
                         graph.node(owner).name,
                         toString(graph.boundTensor(graph.node(owner), inputRef.port)->type()))});
    }
    return warnings;
}

void giveOwnWeights(Graph& graph, const Registry& registry, NodeId instance) {
    graph.update(instance, [](Node& node) { node.attributes.erase(sharesWeightsAttribute); });
    std::set<std::string> usedOutside;
    for (const Node& node : graph.nodes()) {
        for (int port = 0; port < node.inputCount(); ++port) {
            if (node.boundWeight(port) && !ancestorIn(graph, instance, node.id))
                usedOutside.insert(*node.boundWeight(port));
        }
    }
    std::map<std::string, Source> copies;
    for (const NodeId id : graph.descendantsOf(instance)) {
        const Node node = graph.node(id);
        const Operator* definition = registry.find(node);
        for (int port = 0; definition && port < node.inputCount(); ++port) {
            const std::string* name = node.boundWeight(port);
            if (!name || !usedOutside.contains(*name))
                continue;
            if (!copies.contains(*name)) {
                graph.bind({id, port}, node.name + "." + definition->inputName(port),
                           graph.weights().at(*name));
                copies[*name] = graph.node(id).source(port);
            }
            graph.connect({id, port}, copies.at(*name));
        }
    }
}

} // namespace ty
