#include "engine/io/pytorch/code/places.h"

#include "engine/edit/modules.h"
#include "engine/edit/shared_weights.h"
#include "engine/io/pytorch/code/python/identifiers.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

constexpr std::size_t deepestScope = 24;

Texts partsOfPath(std::string text) {
    std::ranges::replace(text, '/', '.');
    Texts parts = split(text, '.');
    std::erase(parts, "");
    return parts.size() > deepestScope ? Texts{text} : parts;
}

/// The strings of a Python list such as ['', 'layer1', 'add'].
Texts stringsInList(const std::string& list) {
    const Texts pieces = split(list, '\'');
    Texts strings;
    for (std::size_t at = 1; at < pieces.size(); at += 2)
        strings.push_back(pieces[at]);
    return strings;
}

/// The TorchScript exporter repeats a list's name before a position: /layer1/layer1.0/conv1/Conv.
Texts scopeInScriptName(const std::string& name) {
    Texts scope;
    std::string previous;
    for (const std::string& part : parentOf(split(name, '/'))) {
        const bool repeats = !previous.empty() && part.starts_with(previous + ".");
        std::ranges::copy(partsOfPath(part.substr(repeats ? previous.size() : 0)), std::back_inserter(scope));
        previous = part;
    }
    scope.resize(std::min(scope.size(), deepestScope));
    return scope;
}

/// A node from the palette has no names for its values.
bool isImportedNode(const Node& node) { return !node.outputs.empty() && !node.outputs[0].empty(); }

class PlaceFinder {
public:
    PlaceFinder(const Graph& graph, const Metadata& metadata)
        : graph_(graph), metadata_(metadata), readers_(graph), order_(topologicalOrder(graph)) {}

    Places find() && {
        for (const Node& node : graph_.nodes()) {
            if (node.parent == topLevel && !isInterface(node))
                readScope(node);
        }
        addUncalledModules();
        const bool isTraced = std::ranges::any_of(places_.nodes | std::views::values, &Place::isTraced);
        placeAmongNeighbours(isTraced);
        placeBodiesIn(topLevel);
        return std::move(places_);
    }

private:
    Texts layerOfWeights(const Node& node) const {
        for (int port = 0; port < node.inputCount() && isImportedNode(node); ++port) {
            const std::string* weight = node.boundWeight(port);
            if (const Texts path = weight ? pathOfWeight(graph_, *weight) : Texts();
                path.size() > 1 && (path.back() == "weight" || path.back() == "bias"))
                return parentOf(path);
        }
        return {};
    }

    bool readNotedScope(const Node& node) {
        const auto note =
            isImportedNode(node) ? metadata_.nodes.find(node.outputs[0]) : metadata_.nodes.end();
        if (note == metadata_.nodes.end())
            return false;
        // Each list starts with the model, and ends with the node itself.
        const Texts scopes = parentOf(stringsInList(note->second.property("pkg.torch.onnx.name_scopes")));
        const Texts classes = stringsInList(note->second.property("pkg.torch.onnx.class_hierarchy"));
        if (scopes.empty())
            return false;
        for (std::size_t at = 1; at < std::min(scopes.size(), classes.size()); ++at)
            places_.classNames[partsOfPath(scopes[at])] = classes[at].substr(classes[at].rfind('.') + 1);
        places_.nodes[node.id] = {.scope = partsOfPath(scopes.back()), .isTraced = true};
        return true;
    }

    void readScope(const Node& node) {
        if (readNotedScope(node))
            return;
        if (node.name.starts_with('/') && isImportedNode(node))
            places_.nodes[node.id] = {.scope = scopeInScriptName(node.name), .isTraced = true};
        else if (const Texts parts = split(node.name, '/'); parts.size() > 1 && parts.size() <= deepestScope)
            places_.nodes[node.id] = {parentOf(parts), parts.back()};
        else if (Texts layer = layerOfWeights(node); !layer.empty())
            places_.nodes[node.id] = {.scope = std::move(layer)};
    }

    /// A name from TorchScript leaves out the containers that were not called, which the weights' names have.
    void addUncalledModules() {
        std::map<Texts, Texts> fuller;
        for (const auto& [id, place] : places_.nodes) {
            const Texts layer = layerOfWeights(graph_.node(id));
            if (!graph_.node(id).name.starts_with('/') || place.scope.empty() || layer.empty() ||
                layer.back() != place.scope.back())
                continue;
            std::map<Texts, Texts> matched;
            auto next = layer.begin();
            for (auto part = place.scope.begin(); part != place.scope.end(); ++part) {
                if (next = std::find(next, layer.end(), *part); next == layer.end())
                    break;
                matched[Texts(place.scope.begin(), part + 1)] = Texts(layer.begin(), ++next);
            }
            if (matched.size() == place.scope.size())
                fuller.merge(matched);
        }
        for (auto& [id, place] : places_.nodes) {
            Texts known = graph_.node(id).name.starts_with('/') ? place.scope : Texts();
            while (!known.empty() && !fuller.contains(known))
                known.pop_back();
            if (known.empty())
                continue;
            place.scope.erase(place.scope.begin(), place.scope.begin() + std::ssize(known));
            place.scope.insert(place.scope.begin(), fuller.at(known).begin(), fuller.at(known).end());
        }
    }

    /// The innermost scope around the placed nodes that are next on either side.
    void placeAmongNeighbours(bool isTraced) {
        using Around = std::map<NodeId, Texts>;
        const auto widen = [&](Around& around, NodeId id, NodeId neighbour) {
            const auto placed = places_.nodes.find(neighbour);
            if (placed == places_.nodes.end() && !around.contains(neighbour))
                return;
            const Texts scope = placed == places_.nodes.end() ? around.at(neighbour) : placed->second.scope;
            around[id] = around.contains(id) ? commonScope(around.at(id), scope) : scope;
        };
        Around before;
        Around after;
        for (const NodeId id : order_) {
            if (isInterface(graph_.node(id)))
                before[id] = after[id] = {};
            for (const Value wire : graph_.node(id).wires())
                widen(before, id, wire.node);
        }
        for (const NodeId id : order_ | std::views::reverse) {
            for (int port = 0; port < graph_.node(id).outputCount(); ++port) {
                for (const InputRef& reader : readers_.of({id, port}))
                    widen(after, id, reader.node);
            }
        }
        for (const NodeId id : graph_.childrenOf(topLevel)) {
            const Node& node = graph_.node(id);
            const bool isMadeUp =
                isImportedNode(node) && !isInterface(node) && (isTraced || node.name.starts_with(node.op));
            places_.nodes.try_emplace(
                id, Place{before.contains(id) ? commonScope(before[id], after[id]) : after[id],
                          isMadeUp ? "" : node.name});
        }
    }

    /// Instances of one module that follow each other, or that are the branches of one Switch.
    std::vector<NodeId> stackFrom(const Node& first) const {
        const auto continues = [&](const std::vector<NodeId>& stack, const InputRef& reader) {
            const Node& next = graph_.node(reader.node);
            const auto* shares = attributeOf<std::int64_t>(next, sharesWeightsAttribute);
            return next.is(own::module) && moduleNameOf(next) == moduleNameOf(first) &&
                   !(shares && *shares != 0) && !stacked_.contains(next.id) &&
                   std::ranges::count(stack, next.id) == 0;
        };
        std::vector<NodeId> stack;
        const auto extend = [&](Value value) {
            const std::vector<InputRef>& readers = readers_.of(value);
            const auto next = std::ranges::find_if(readers, [&](auto one) { return continues(stack, one); });
            if (next != readers.end())
                stack.push_back(next->node);
            return next != readers.end();
        };
        if (const Value* wire = first.wire(0); wire && graph_.node(wire->node).is(own::switchNode)) {
            for (int port = 0; extend({wire->node, port});)
                ++port;
        }
        if (stack.size() > 1 && std::ranges::count(stack, first.id) > 0)
            return stack;
        for (stack = {first.id}; extend({stack.back(), 0});) {}
        return stack;
    }

    /// A list takes its name from its instances, as blocks from block1 and block2. If those are numbered on
    /// beyond it, they keep their own names instead.
    void listStacksIn(NodeId parent) {
        std::multiset<std::string> stems;
        for (const NodeId id : graph_.childrenOf(parent))
            stems.insert(withoutNumber(places_.nodes.at(id).name));
        for (const NodeId id : order_) {
            const Node& node = graph_.node(id);
            if (node.parent != parent || moduleNameOf(node).empty() || stacked_.contains(id))
                continue;
            const std::vector<NodeId> stack = stackFrom(node);
            const std::string stem = withoutNumber(places_.nodes.at(id).name);
            const bool sharesStem = std::ranges::all_of(
                stack, [&](NodeId one) { return withoutNumber(places_.nodes.at(one).name) == stem; });
            const std::string list = variableNameFor(sharesStem ? stem : moduleNameOf(node), "layer") + "s";
            if (stack.size() < 2 || (sharesStem && stems.count(stem) != stack.size()) || stems.contains(list))
                continue;
            stems.insert(list);
            const Texts scope = childOf(places_.nodes.at(id).scope, list);
            for (std::size_t at = 0; at < stack.size(); ++at) {
                places_.nodes[stack[at]] = {scope, std::to_string(at)};
                stacked_.insert(stack[at]);
            }
        }
    }

    void placeBodiesIn(NodeId parent) {
        listStacksIn(parent);
        for (const NodeId id : graph_.childrenOf(parent)) {
            const Node& node = graph_.node(id);
            if (!node.hasBody())
                continue;
            const Place place = places_.nodes.at(id);
            const bool isModule = node.is(own::module);
            const Texts scope =
                isModule ? childOf(place.scope, place.name.empty() ? node.name : place.name) : place.scope;
            if (isModule)
                places_.classNames[scope] = moduleNameOf(node).empty() ? scope.back() : moduleNameOf(node);
            for (const NodeId child : graph_.childrenOf(id)) {
                const std::string name = localName(graph_, graph_.node(child));
                const bool isMadeUp = isImportedNode(graph_.node(child)) &&
                                      (name.find('/') != std::string::npos || name.starts_with("node_"));
                places_.nodes[child] = {scope, isMadeUp ? "" : name, false, isModule || place.isInModule};
            }
            placeBodiesIn(id);
        }
    }

    const Graph& graph_;
    const Metadata& metadata_;
    const Readers readers_;
    const std::vector<NodeId> order_;
    Places places_;
    std::set<NodeId> stacked_;
};

} // namespace

Places placesOf(const Graph& graph, const Metadata& metadata) { return PlaceFinder(graph, metadata).find(); }

bool isAnonymousWeight(const std::string& name) {
    return name.find("::") != std::string::npos || name.starts_with('/') || name.starts_with("val_") ||
           withoutNumber(name).empty();
}

Texts pathOfWeight(const Graph& graph, const std::string& name) {
    const std::string& parameter = graph.weights().at(name).parameter;
    return partsOfPath(!parameter.empty() ? parameter : isAnonymousWeight(name) ? "" : name);
}

} // namespace ty::pytorch
