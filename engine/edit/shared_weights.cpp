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

/// A port that has a weight of its own, and should have the one that `lender` has there.
struct Loan {
    InputRef inputRef;
    NodeId lender{};
    bool fits = false;
};

std::vector<Loan> openLoans(const Graph& graph) {
    std::map<std::string, NodeId> lenders;
    std::vector<const Node*> borrowers;
    for (const Node* instance : graph.nodesOf(own::module)) {
        if (sharesWeights(*instance))
            borrowers.push_back(instance);
        else
            lenders.emplace(moduleNameOf(*instance), instance->id);
    }
    std::vector<Loan> loans;
    for (const Node* borrower : borrowers) {
        const std::string module = moduleNameOf(*borrower);
        if (module.empty())
            continue;
        for (const auto& [lender, id] :
             counterparts(graph, lenders.emplace(module, borrower->id).first->second, borrower->id)) {
            for (int port = 0; port < graph.node(id).inputCount(); ++port) {
                const std::string* own = learnedWeightAt(graph, {id, port});
                const std::string* lent = learnedWeightAt(graph, {lender, port});
                if (own && lent && *own != *lent)
                    loans.push_back(
                        {{id, port},
                         lender,
                         graph.weights().at(*own).tensor.type() == graph.weights().at(*lent).tensor.type()});
            }
        }
    }
    return loans;
}

} // namespace

std::set<NodeId> tieSharedWeights(Graph& graph) {
    std::set<NodeId> tied;
    for (const auto& [inputRef, lender, fits] : openLoans(graph)) {
        if (fits) {
            graph.connect(inputRef, graph.node(lender).source(inputRef.port));
            tied.insert(inputRef.node);
        }
    }
    if (!tied.empty())
        graph.removeUnusedWeights();
    return tied;
}

std::vector<Diagnostic> sharingWarnings(const Graph& graph) {
    std::vector<Diagnostic> warnings;
    for (const auto& [inputRef, lender, fits] : openLoans(graph)) {
        if (fits || (!warnings.empty() && warnings.back().node == inputRef.node))
            continue;
        warnings.push_back(
            {Severity::Warning, inputRef.node, std::nullopt,
             std::format("it keeps a weight of its own, since it needs {} and {} has {}; give them the same "
                         "settings and inputs",
                         toString(graph.boundTensor(graph.node(inputRef.node), inputRef.port)->type()),
                         graph.node(lender).name,
                         toString(graph.boundTensor(graph.node(lender), inputRef.port)->type()))});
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
