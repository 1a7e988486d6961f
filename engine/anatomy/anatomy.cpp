#include "engine/anatomy/anatomy.h"

#include "engine/anatomy/finders.h"
#include "engine/ops/common/decoder_layers.h"
#include "engine/passes/passes.h"
#include "engine/passes/specialise.h"

#include <algorithm>

namespace ty {
namespace {

/// Most graphs have no part to find, and so need none of the analyses.
bool mayHaveParts(const Graph& graph) {
    return std::ranges::any_of(graph.nodes(), [](const Node& node) {
        return node.is("Softmax") || node.is("Erf") || node.is("Tanh") || node.is("Sqrt") ||
               node.is(ops::cached_attention::name);
    });
}

/// A statically quantised model rounds every value, even inside its norms, and that would hide them.
void ignoreRounding(Rewriter& rewriter, const Node& node) {
    if (!node.is("DequantizeLinear") || !rewriter.isValid(node))
        return;
    if (const Node* quantiser = rewriter.producerOf(node, 0, "QuantizeLinear")) {
        rewriter.replaceWith(node, {quantiser->source(0)});
        rewriter.removeIfUnread(*quantiser);
    }
}

/// The same for the vectors and numbers that such a model stores in bytes.
void dequantiseVectors(Rewriter& rewriter, const Node& node) {
    for (const int port : node.wiredPorts()) {
        const Node* source = port == gatePort ? nullptr : rewriter.producerOf(node, port, "DequantizeLinear");
        const Tensor* bytes = source ? rewriter.boundTensor(*source, 0) : nullptr;
        const std::optional<Tensor> values =
            bytes && bytes->extents().size() <= 1 ? rewriter.constantOn(node, port) : std::nullopt;
        if (!values)
            continue;
        const Binding bound = rewriter.builderFor(node).constant("dequantised", *values);
        rewriter.update(node.id, [&](Node& reader) { reader.setInput(port, bound); });
        rewriter.removeIfUnread(*source);
    }
}

/// The graph as the compiler would see it, with each norm and activation as one node. No weight is computed.
Graph recognised(Graph graph, const Registry& registry) {
    // A gate would keep the constants of a branch from being folded.
    for (const NodeId id : graph.nodeIds()) {
        if (graph.node(id).gate)
            graph.update(id, [](Node& node) { node.gate.reset(); });
    }
    for (const Pattern pattern : {foldSizes, ignoreRounding, dequantiseVectors, removeIdentities,
                                  recogniseNorms, recogniseActivations})
        rewrite(graph, registry, pattern);
    return graph;
}

/// The body of a generation loop is a model of its own, so it goes to the top level with Inputs and Outputs.
void openGenerationLoops(Graph& graph, const Registry& registry) {
    std::set<NodeId> loops;
    std::ranges::transform(graph.nodesOf(own::sample), std::inserter(loops, loops.end()), &Node::parent);
    std::erase_if(loops, [&](NodeId id) { return id == topLevel || graph.node(id).parent != topLevel; });
    if (loops.empty())
        return;
    const Analysis analysis = analyze(graph, registry);
    for (const NodeId loop : loops) {
        for (const NodeId id : graph.childrenOf(loop)) {
            graph.update(id, [&](Node& node) {
                node.parent = topLevel;
                if (const ValueFacts* facts = node.is(own::bodyInput) ? analysis.factsOf({id, 0}) : nullptr)
                    node.fixedType = facts->type;
                if (node.is(own::bodyInput) || node.is(own::bodyOutput))
                    node.op = (node.is(own::bodyInput) ? own::input : own::output).type;
            });
        }
    }
    graph.remove(loops);
}

} // namespace

std::optional<PartId> Anatomy::innermost(NodeId id) const {
    const auto found = partOf.find(id);
    return found == partOf.end() ? std::nullopt : std::optional(found->second);
}

std::optional<PartId> Anatomy::outermost(NodeId id) const {
    std::optional<PartId> last;
    for (std::optional<PartId> part = innermost(id); part; part = parts[*part].parent)
        last = part;
    return last;
}

std::optional<PartId> Anatomy::around(NodeId id, PartKind kind) const {
    std::optional<PartId> part = innermost(id);
    while (part && parts[*part].kind != kind)
        part = parts[*part].parent;
    return part;
}

std::optional<PartId> Anatomy::common(std::optional<PartId> one, std::optional<PartId> other) const {
    // A part is made after those that it holds, so the one with the lower index cannot hold the other.
    while (one && other && *one != *other) {
        if (*one < *other)
            one = parts[*one].parent;
        else
            other = parts[*other].parent;
    }
    return one == other ? one : std::nullopt;
}

PartId Anatomy::enclose(const std::set<NodeId>& ids, Part part) {
    const PartId added = parts.size();
    parts.push_back(std::move(part));
    for (const NodeId id : ids) {
        if (const std::optional<PartId> inner = outermost(id); !inner)
            partOf[id] = added;
        else if (*inner != added)
            parts[*inner].parent = added;
    }
    return added;
}

NodeRoles Anatomy::roles() const {
    NodeRoles roles;
    if (std::ranges::count(parts, PartKind::Layer, &Part::kind) == 0)
        return roles;
    for (const auto& [id, innermostPart] : partOf) {
        const Part* part = &parts[innermostPart];
        while (part->role == Role::Other && part->parent)
            part = &parts[*part->parent];
        roles[id] = part->role;
    }
    return roles;
}

Anatomy anatomyOf(const Graph& graph, const Registry& registry) {
    if (!mayHaveParts(graph))
        return {};
    Graph flat = graph;
    inlineModules(flat);
    openGenerationLoops(flat, registry);
    const Flow simple(recognised(flat, registry), registry);
    Anatomy anatomy;
    const std::vector<LayerRun> runs = findLayers(simple, findBlocks(simple, anatomy), anatomy);

    // A node that was recognised stands for those that spelt it.
    for (const auto& [id, part] : std::exchange(anatomy.partOf, {})) {
        for (const NodeId origin : simple.node(id).origins())
            anatomy.partOf[origin] = part;
    }
    findSurroundings(Flow(std::move(flat), registry), simple.graph(), runs, anatomy);
    return anatomy;
}

Anatomy transformerAnatomyOf(const Graph& graph, const Registry& registry) {
    const bool mayAttend = !graph.nodesOf("Softmax").empty() &&
                           graph.nodesOf("MatMul").size() + graph.nodesOf("Einsum").size() > 1;
    return mayAttend || !graph.nodesOf(ops::cached_attention::name).empty() ? anatomyOf(graph, registry)
                                                                            : Anatomy();
}

} // namespace ty
