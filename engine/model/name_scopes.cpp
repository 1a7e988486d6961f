#include "engine/model/name_scopes.h"

#include "engine/anatomy/part_groups.h"
#include "engine/core/text.h"
#include "engine/edit/collapsed_groups.h"
#include "engine/ir/bodies.h"
#include "engine/ops/builtin.h"

#include <algorithm>

namespace ty {
namespace {

constexpr std::size_t mostNodesUncollapsed = 32;
constexpr std::size_t mostScopes = 32;

std::optional<Texts> scopesInName(const std::string& name) {
    if (name.find('/') == std::string::npos)
        return std::nullopt;
    Texts scopes;
    for (std::size_t slash = name.find('/', 1); slash != std::string::npos && scopes.size() < mostScopes;
         slash = name.find('/', slash + 1))
        scopes.push_back(name.substr(0, slash));
    return scopes;
}

/// The metadata holds a Python list, which ends with the node itself: ['', 'layer1', 'layer1.0', 'add'].
std::optional<Texts> scopesInNote(const Metadata& metadata, const Node& node) {
    const auto note = node.outputs.empty() ? metadata.nodes.end() : metadata.nodes.find(node.outputs[0]);
    if (note == metadata.nodes.end())
        return std::nullopt;
    for (const auto& [key, list] : note->second.properties) {
        if (key != "pkg.torch.onnx.name_scopes")
            continue;
        const Texts parts = split(list, '\'');
        Texts scopes;
        for (std::size_t at = 1; at + 2 < parts.size() && scopes.size() < mostScopes; at += 2) {
            if (!parts[at].empty())
                scopes.push_back(parts[at]);
        }
        return scopes;
    }
    return std::nullopt;
}

} // namespace

void collapseByNames(Model& model) {
    collapseByScope(model.graph, builtinOperators(), [&](const Node& node) {
        // A norm or an activation goes with its neighbours, and a larger part stays in view.
        if (const std::optional<PartKind> kind = partKindOf(node))
            return kind == PartKind::Norm || kind == PartKind::Activation || kind == PartKind::Attention
                       ? std::nullopt
                       : std::optional(Texts());
        const std::optional<Texts> noted = scopesInNote(model.metadata, node);
        return noted ? noted : scopesInName(node.name);
    });
}

void nameValuesAfterNodes(Model& model) {
    std::set<std::string> kept;
    for (const Node* output : model.graph.nodesOf(own::output))
        kept.insert(interfaceName(*output));
    // A node's annotation is found by the name of its first value.
    const std::map<std::string, Annotation> annotations = std::exchange(model.metadata.nodes, {});
    for (const NodeId id : model.graph.nodeIds()) {
        model.graph.update(id, [&](Node& node) {
            const auto annotation =
                node.outputs.empty() ? annotations.end() : annotations.find(node.outputs[0]);
            for (int port = 0; port < node.outputCount() && !isInterface(node); ++port) {
                if (std::string& name = node.outputs[port]; !kept.contains(name))
                    name = port == 0 ? node.name : std::format("{}:{}", node.name, port);
            }
            if (annotation != annotations.end())
                model.metadata.nodes[node.outputs[0]] = annotation->second;
        });
    }
}

void collapseModel(Model& model) {
    collapseByParts(model.graph, builtinOperators());
    const std::vector<NodeId> ids = model.graph.childrenOf(topLevel);
    const auto isStack = [&](NodeId id) { return partKindOf(model.graph.node(id)) == PartKind::Stack; };
    const auto isWork = [&](NodeId id) {
        const Node& node = model.graph.node(id);
        return !isInterface(node) && !node.is(own::switchNode) && !node.is(own::merge);
    };
    if (std::ranges::none_of(ids, isStack) ||
        std::cmp_greater(std::ranges::count_if(ids, isWork), mostNodesUncollapsed))
        collapseByNames(model);
}

void collapseIfImported(Model& model) {
    if (model.positions.empty() && model.notes.empty() && model.bends.empty() &&
        model.graph.childrenOf(topLevel).size() > mostNodesUncollapsed)
        collapseModel(model);
}

} // namespace ty
