#include "engine/prune/channel_removal.h"

#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/ir/weights.h"

#include <algorithm>

namespace ty {
namespace {

Tensor withoutPositions(const Tensor& tensor, int axis, const std::vector<bool>& removed) {
    if (isLowBit(tensor.element()) || !isNumber(tensor.element()))
        fail("a tensor of {} cannot be narrowed", nameOf(tensor.element()));
    Extents extents = tensor.extents();
    const std::size_t slice = bytesOf(tensor.element()) * elementCount(std::span(extents).subspan(axis + 1));
    extents[axis] = std::ranges::count(removed, false);
    return {tensor.element(), extents, [&](std::byte* data) {
                const std::span<const std::byte> bytes = tensor.bytes();
                for (std::size_t at = 0; at * slice < bytes.size(); ++at) {
                    if (!removed[at % removed.size()])
                        data = std::ranges::copy(bytes.subspan(at * slice, slice), data).out;
                }
            }};
}

Tensor withEntry(const Tensor& list, std::size_t entry, std::int64_t value) {
    return {list.type(), [&](std::byte* data) {
                std::ranges::copy(list.bytes(), data);
                storeElement(list.element(), data, static_cast<std::int64_t>(entry),
                             static_cast<double>(value));
            }};
}

void removeIfUnread(Graph& graph, NodeId id) {
    if (!graph.contains(id))
        return;
    const Node node = graph.node(id);
    if (isInterface(node) || node.hasBody() || node.outputCount() != 1 || !Readers(graph).of({id, 0}).empty())
        return;
    graph.removeUnread(id);
    for (const Value& wire : node.wires())
        removeIfUnread(graph, wire.node);
}

class ChannelRemover {
public:
    ChannelRemover(Graph& graph, const ChannelGraph& channels, const RemovedChannels& removed)
        : graph_(graph), channels_(channels), registry_(channels.registry()), removed_(removed) {}

    void run() {
        for (const auto& [axis, positions] : removed_) {
            if (std::ranges::count(positions, false) == 0)
                fail("no channel would be left");
        }
        sliceWeights();
        for (const ChannelGraph::StatedCount& stated : channels_.statedCounts()) {
            if (removed_.contains(stated.axis))
                restate(stated);
        }
        dropRelativeWidths();
        analysis_ = analyze(graph_, registry_);
        requireExpectedShapes();
        keepNumbersFromSizes();
        graph_.removeUnusedWeights();
    }

private:
    std::optional<Tensor> sliced(const Source& source, Tensor tensor) const {
        bool isNarrowed = false;
        for (int axis = 0; axis < tensor.type().rank(); ++axis) {
            if (const auto positions = removed_.find({source, axis}); positions != removed_.end()) {
                tensor = withoutPositions(tensor, axis, positions->second);
                isNarrowed = true;
            }
        }
        return isNarrowed ? std::optional(tensor) : std::nullopt;
    }

    void sliceWeights() {
        const Graph before = graph_;
        for (const Node& flat : channels_.flat().nodes()) {
            const ValueFacts* facts =
                flat.is("Constant") ? channels_.analysis().factsOf({flat.id, 0}) : nullptr;
            const auto* held = facts ? attributeOf<Tensor>(flat, "value") : nullptr;
            if (const auto value = held ? sliced(Value{flat.id, 0}, *held) : std::nullopt)
                graph_.update(flat.id, [&](Node& node) { node.attributes["value"] = *value; });
            for (int port = 0; port < flat.inputCount(); ++port) {
                if (flat.boundWeight(port))
                    sliceWeight(before, flat, port);
            }
        }
    }

    void sliceWeight(const Graph& before, const Node& flat, int port) {
        const Node& node = before.node(flat.id);
        const InputRef reader = node.is(own::bodyInput) ? inputRefOf(before, node) : InputRef{node.id, port};
        const std::string& name = *before.node(reader.node).boundWeight(reader.port);
        const Weight& weight = before.weights().at(name);
        const std::optional<Tensor> tensor = sliced(flat.source(port), weight.tensor);
        if (tensor && name == *flat.boundWeight(port))
            setWeightValues(graph_, name, *tensor);
        else if (tensor)
            graph_.bind(reader, *flat.boundWeight(port), {*tensor, weight.role});
    }

    void restate(const ChannelGraph::StatedCount& stated) {
        const std::vector<bool>& positions = removed_.at(stated.axis);
        std::int64_t count = 0;
        for (std::int64_t channel = 0; channel < stated.counted.count; ++channel)
            count += positions[stated.counted.positionsOf(channel).front()] ? 0 : 1;
        if (stated.attribute.empty())
            return restatePort({stated.node, stated.port}, stated.entry, count);
        graph_.update(stated.node, [&](Node& node) {
            Attribute& attribute = node.attributes.at(stated.attribute);
            if (auto* list = std::get_if<Integers>(&attribute))
                list->at(stated.entry) = count;
            else
                attribute = count;
            node.expressions.erase(stated.attribute);
            node.attributes.erase("width");
        });
    }

    /// A list that is computed from sizes may have followed them already.
    void restatePort(InputRef port, std::size_t entry, std::int64_t count) {
        const Node node = graph_.node(port.node);
        if (const Tensor* list = graph_.boundTensor(node, port.port))
            return bindConstant(port, withEntry(*list, entry, count));
        analysis_ = analyze(graph_, registry_);
        const NodeContext context = contextOf(graph_, registry_, analysis_, port.node).pointedAt(node);
        const auto stated =
            context.has(port.port) ? context.elements(port.port).at(entry).number() : std::nullopt;
        if (!stated || *stated == count)
            return;
        if (const Tensor* list = context.constant(port.port))
            return bindConstant(port, withEntry(*list, entry, count));
        const Node producer = graph_.node(node.wire(port.port)->node);
        if (producer.is("Concat") && Readers(graph_).of({producer.id, 0}).size() == 1)
            return restatePiece(producer.id, entry, count);
        const NodeId sum =
            addNode(graph_, registry_.get("Add"), localName(graph_, node) + "_sizes", node.parent);
        const Tensor zeros =
            Tensor::generate(context.element(port.port), context.extents(port.port), [](auto) { return 0; });
        graph_.connect({sum, 0}, node.source(port.port));
        bindConstant({sum, 1}, withEntry(zeros, entry, count - *stated));
        graph_.connect(port, Value{sum, 0});
    }

    void restatePiece(NodeId join, std::size_t entry, std::int64_t count) {
        const NodeContext context = contextOf(graph_, registry_, analysis_, join);
        int piece = 0;
        for (; entry >= context.elements(piece).size(); ++piece)
            entry -= context.elements(piece).size();
        restatePort({join, piece}, entry, count);
    }

    void bindConstant(InputRef port, const Tensor& tensor) {
        const Node node = graph_.node(port.node);
        const std::string field = registry_.find(node)->inputName(port.port);
        graph_.bind(port, node.name + "." + field, {tensor});
        graph_.update(node.id, [&](Node& changed) { changed.expressions.erase(field); });
        if (const Value* wire = node.wire(port.port))
            removeIfUnread(graph_, wire->node);
    }

    /// A width that follows its Module's input would be applied again, and reset the layer's weights.
    void dropRelativeWidths() {
        for (const NodeId id : graph_.nodeIds()) {
            const Node& node = graph_.node(id);
            if (!node.attributes.contains("width") || node.parent == topLevel)
                continue;
            const std::vector<NodeId> inputs = bodyOf(graph_, node.parent).inputs;
            const auto next = inputs.empty() ? removed_.end() : removed_.lower_bound({Value{inputs[0], 0}});
            if (next != removed_.end() && next->first.source == Source(Value{inputs[0], 0}))
                graph_.update(id, [](Node& layer) { layer.attributes.erase("width"); });
        }
    }

    /// Calls `visit(value, before, after)` for each value that had a type. `after` is null if it has none
    /// now.
    void forEachValue(const auto& visit) const {
        for (const NodeId id : channels_.analysis().order) {
            const std::vector<ValueFacts>& outputs = channels_.analysis().of(id).outputs;
            if (!graph_.contains(id) || graph_.node(id).is(own::bodyOutput))
                continue;
            for (int port = 0; port < std::ssize(outputs); ++port)
                visit(Value{id, port}, outputs[port], analysis_.factsOf({id, port}));
        }
    }

    void requireExpectedShapes() const {
        forEachValue([&](Value value, const ValueFacts& before, const ValueFacts* after) {
            Shape expected = before.type.shape;
            for (int axis = 0; axis < std::ssize(expected); ++axis) {
                if (const auto positions = removed_.find({value, axis}); positions != removed_.end())
                    expected[axis] = std::ranges::count(positions->second, false);
            }
            if (!after || !std::ranges::equal(expected, after->type.shape, {}, &Dim::size, &Dim::size))
                fail("{} depends on the number of channels in a way that cannot be followed",
                     graph_.node(value.node).name);
        });
    }

    /// Attention may compute its scale from a size. The weights were trained with the old one.
    void keepNumbersFromSizes() {
        const Readers readers(graph_);
        std::vector<std::pair<InputRef, Tensor>> pinned;
        forEachValue([&](Value value, const ValueFacts& before, const ValueFacts* after) {
            if (!graph_.node(value.node).is("Cast") || !isFloat(before.type.element) || !before.constant ||
                before.type != after->type || before.constant == after->constant)
                return;
            for (const InputRef& reader : readers.of(value))
                pinned.emplace_back(reader, *before.constant);
        });
        for (const auto& [reader, number] : pinned)
            bindConstant(reader, number);
    }

    Graph& graph_;
    const ChannelGraph& channels_;
    const Registry& registry_;
    const RemovedChannels& removed_;
    Analysis analysis_;
};

} // namespace

void removeChannels(Graph& graph, const ChannelGraph& channels, const RemovedChannels& removed) {
    if (!removed.empty())
        ChannelRemover(graph, channels, removed).run();
}

} // namespace ty
