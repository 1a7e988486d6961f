#include "engine/study/advice/graph_editor.h"

#include "engine/analysis/reanalysis.h"
#include "engine/edit/modules.h"
#include "engine/ir/appending.h"
#include "engine/ir/bodies.h"
#include "engine/ir/bypass.h"
#include "engine/ops/builtin.h"

#include <algorithm>

namespace ty::advising {
namespace {

/// Whether values pass through its ports unchanged.
bool isTransparent(const Node& node) { return node.is(own::module) && !node.gate; }

bool isPortOfTransparent(const Graph& graph, const Node& node, OperatorName kind) {
    return node.is(kind) && isTransparent(graph.node(node.parent));
}

bool isOnlyInstance(const Graph& graph, const Node& node) {
    const std::string module = moduleNameOf(node);
    return isTransparent(node) && !isRepeat(node) &&
           (module.empty() || instancesOf(graph, module).size() == 1);
}

} // namespace

GraphEditor::GraphEditor(const Graph& graph)
    : graph_(graph), edited_(graph), analysis_(analyze(graph, builtinOperators())), readers_(graph) {}

bool GraphEditor::attempt(const Rewrite& rewrite, NodeId id) {
    if (!graph_.contains(id) || !isEditable(graph_.node(id)))
        return false;
    if (rewrite.apply(*this, graph_.node(id))) {
        edited_.removeUnusedWeights();
        const GraphChanges changes = changesBetween(graph_, edited_);
        reanalyze(edited_, builtinOperators(), changes, analysis_);
        if (!analysis_.hasErrors()) {
            graph_ = edited_;
            readers_ = Readers(graph_);
            return true;
        }
        reanalyze(graph_, builtinOperators(), changes, analysis_);
    }
    edited_ = graph_;
    return false;
}

NodeContext GraphEditor::contextOf(const Node& node) const {
    NodeContext context = ty::contextOf(graph_, builtinOperators(), analysis_, node.id);
    // The ports of a body and the nodes that route values have no shape rule of their own.
    std::vector<TensorType> types;
    std::ranges::transform(analysis_.of(node.id).outputs, std::back_inserter(types), &ValueFacts::type);
    context.setOutputTypes(std::move(types));
    return context;
}

bool GraphEditor::isEditable(const Node& node) const {
    for (NodeId around = node.parent; around != topLevel; around = graph_.node(around).parent) {
        if (!graph_.node(around).is(own::loop) && !isOnlyInstance(graph_, graph_.node(around)))
            return false;
    }
    return !node.gate && !node.hasBody() && !isBypassed(node) &&
           analysis_.of(node.id).state == NodeState::Valid;
}

std::optional<Value> GraphEditor::sourceOf(const Node& node, int port) const {
    const Value* value = node.wire(port);
    if (!value)
        return std::nullopt;
    const Node& producer = graph_.node(value->node);
    if (isPortOfTransparent(graph_, producer, own::bodyInput))
        return sourceOf(graph_.node(producer.parent), inputRefOf(graph_, producer).port);
    const Node* inner = isTransparent(producer) ? bodyOutputOf(graph_, *value) : nullptr;
    return inner ? sourceOf(*inner, 0) : *value;
}

std::vector<InputRef> GraphEditor::readersOf(Value value) const {
    std::vector<InputRef> found;
    for (const InputRef& port : readers_.of(value)) {
        const Node& reader = graph_.node(port.node);
        std::vector beyond{port};
        if (isTransparent(reader)) {
            beyond = readersOf({bodyOf(graph_, reader.id).inputs.at(port.port), 0});
        } else if (isPortOfTransparent(graph_, reader, own::bodyOutput)) {
            const std::vector<NodeId> outputs = bodyOf(graph_, reader.parent).outputs;
            beyond = readersOf(
                {reader.parent, static_cast<int>(std::ranges::find(outputs, reader.id) - outputs.begin())});
        }
        found.insert(found.end(), beyond.begin(), beyond.end());
    }
    return found;
}

const Node* GraphEditor::editableOrNull(NodeId id) const {
    const Node& node = graph_.node(id);
    return node.outputCount() == 1 && isEditable(node) ? &node : nullptr;
}

const Node* GraphEditor::producerOf(const Node& node, int port) const {
    const std::optional<Value> source = sourceOf(node, port);
    return source ? editableOrNull(source->node) : nullptr;
}

const Node* GraphEditor::onlyReaderOf(const Node& node) const {
    const std::vector<InputRef> readers = readersOf({node.id, 0});
    return readers.size() == 1 && readers[0].port == 0 ? editableOrNull(readers[0].node) : nullptr;
}

const Node* GraphEditor::ownProducerOf(const Node& node, int port) const {
    const Node* producer = producerOf(node, port);
    return producer && readersOf({producer->id, 0}).size() == 1 ? producer : nullptr;
}

Node GraphEditor::draft(const std::string& op, Attributes attributes) {
    return {.name = lowerCase(op), .op = op, .attributes = std::move(attributes)};
}

std::optional<Node> GraphEditor::draftOf(const Node& node) {
    const NodeContext context = contextOf(node);
    Node copy = node;
    copy.name = lowerCase(node.op);
    for (const int port : node.wiredPorts() | std::views::filter([](int wired) { return wired > 0; })) {
        if (!context.constant(port))
            return std::nullopt;
        const std::string name = unusedName(std::format("{}.{}", node.name, port), [&](const auto& taken) {
            return edited_.weights().contains(taken);
        });
        edited_.setWeight(name, {*context.constant(port)});
        copy.setInput(port, Binding{name});
    }
    return copy;
}

NodeId GraphEditor::addBeside(NodeId id, Node draft, const Source& input) {
    draft.name = edited_.node(id).name + "_" + draft.name;
    draft.parent = edited_.node(id).parent;
    draft.outputs = Texts(1);
    draft.setInput(0, input);
    return edited_.add(std::move(draft));
}

NodeId GraphEditor::insertBefore(InputRef port, Node draft) {
    const NodeId added = addBeside(port.node, std::move(draft), edited_.node(port.node).source(port.port));
    edited_.connect(port, Value{added, 0});
    return added;
}

void GraphEditor::insertSharedBefore(InputRef port, Node draft) {
    const Source source = edited_.node(port.node).source(port.port);
    for (const Node* added : edited_.nodesOf(draft.operatorName())) {
        if (!graph().contains(added->id) && added->source(0) == source &&
            added->attributes == draft.attributes)
            return edited_.connect(port, Value{added->id, 0});
    }
    insertBefore(port, std::move(draft));
}

NodeId GraphEditor::insertAfter(NodeId id, Node draft) {
    const NodeId added = addBeside(id, std::move(draft), {});
    rewireReaders(edited_, {{{id, 0}, Value{added, 0}}});
    edited_.connect({added, 0}, Value{id, 0});
    return added;
}

void GraphEditor::dissolve(const Node& node) {
    rewireReaders(edited_, {{{node.id, 0}, edited_.node(node.id).source(0)}});
    removeIfUnread(node.id);
}

void GraphEditor::removeIfUnread(NodeId id) {
    const auto readsIt = [id](const Node& reader) {
        return std::ranges::count(reader.wires(), id, &Value::node) > 0;
    };
    if (!edited_.contains(id) || isInterface(edited_.node(id)) ||
        std::ranges::any_of(edited_.nodes(), readsIt))
        return;
    const std::vector<Value> inputs = edited_.node(id).wires();
    edited_.remove({id});
    for (const Value& input : inputs)
        removeIfUnread(input.node);
}

void GraphEditor::bind(InputRef port, const Tensor& values) {
    const Node node = edited_.node(port.node);
    const std::string* name = node.boundWeight(port.port);
    edited_.bind(port, name ? *name : std::format("{}.{}", node.name, port.port),
                 {values, name ? edited_.weights().at(*name).role : WeightRole::Constant});
    if (const Value* wire = node.wire(port.port))
        removeIfUnread(wire->node);
}

} // namespace ty::advising
