#include "engine/io/onnx/export/draft.h"

#include "engine/core/text.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {

std::optional<TensorType> ExportDraft::typeAt(const Node& node, int port) const {
    if (const Tensor* bound = graph.boundTensor(node, port))
        return bound->type();
    return node.wire(port) ? outline->find(*node.wire(port)) : std::nullopt;
}

const TensorType* ExportDraft::exactTypeAt(const Node& node, int port) const {
    if (const Tensor* bound = graph.boundTensor(node, port))
        return &bound->type();
    return node.wire(port) ? outline->exact(*node.wire(port)) : nullptr;
}

std::optional<int> ExportDraft::rankAt(const Node& node, int port) const {
    const std::optional<TensorType> type = typeAt(node, port);
    const bool varies = node.wire(port) && !outline->hasOneRank(*node.wire(port));
    return type && !varies ? std::optional(type->rank()) : std::nullopt;
}

const Tensor* ExportDraft::constantAt(const Node& node, int port) const {
    return node.wire(port) ? outline->constant(*node.wire(port)) : graph.boundTensor(node, port);
}

Value ExportDraft::add(const Node& origin, const std::string& op, std::vector<Source> inputs,
                       Attributes attributes) {
    return {graph.add({.name = std::format("{}/{}", origin.name, op),
                       .op = op,
                       .attributes = std::move(attributes),
                       .inputs = std::move(inputs),
                       .outputs = Texts(1),
                       .gate = origin.gate,
                       .parent = origin.parent,
                       .standsFor = origin.origins()}),
            0};
}

Source ExportDraft::addWeight(const Node& origin, const std::string& suffix, const Tensor& tensor) {
    const std::string name =
        unusedName(std::format("{}.{}", origin.name, suffix),
                   [this](const std::string& taken) { return graph.weights().contains(taken); });
    graph.setWeight(name, {tensor});
    return Binding{name};
}

Source ExportDraft::numberLikeInput(const Node& node, const std::string& suffix, double number) {
    if (const std::optional<TensorType> type = typeAt(node, 0))
        return addWeight(node, suffix, Tensor::fromValues(type->element, {}, {number}));
    return add(node, "CastLike",
               {addWeight(node, suffix, Tensor::fromValues(ElementType::F64, {}, {number})), node.source(0)});
}

void ExportDraft::replace(NodeId id, const std::string& op, std::vector<Source> inputs,
                          Attributes attributes) {
    graph.update(id, [&](Node& node) {
        node.op = op;
        node.domain.clear();
        node.opset = defaultOpset;
        node.attributes = std::move(attributes);
        node.inputs = std::move(inputs);
        node.outputs.resize(1);
    });
}

Value ExportDraft::detach(NodeId id) {
    Node work = graph.node(id);
    const std::string name = unusedName(
        work.name + "/result", [this](const std::string& taken) { return graph.findNode(taken) != nullptr; });
    graph.update(id, [&](Node& node) { node.name = name; });
    work.outputs = Texts(1);
    work.standsFor = work.origins();
    return {graph.add(std::move(work)), 0};
}

void ExportDraft::eraseAttribute(NodeId id, const std::string& name) {
    if (graph.node(id).attributes.contains(name))
        graph.update(id, [&](Node& node) { node.attributes.erase(name); });
}

void ExportDraft::setAttribute(NodeId id, const std::string& name, Attribute value) {
    graph.update(id, [&](Node& node) { node.attributes[name] = std::move(value); });
}

void ExportDraft::warn(const Node& node, std::string_view message) {
    if (std::string line = std::format("{}: {}", node.name, message); std::ranges::count(warnings, line) == 0)
        warnings.push_back(std::move(line));
}

void bypass(Graph& graph, const std::vector<NodeId>& identities) {
    const Readers readers(graph);
    for (const NodeId id : identities) {
        const Node identity = graph.node(id);
        if (identity.gate || !identity.hasInput(0))
            continue;
        for (const InputRef& reader : readers.of({id, 0}))
            graph.connect(reader, identity.source(0));
    }
}

std::int64_t integerOr(const Node& node, std::string_view name, std::int64_t fallback) {
    const auto* stated = attributeOf<std::int64_t>(node, name);
    return stated ? *stated : fallback;
}

} // namespace ty
