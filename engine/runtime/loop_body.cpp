#include "engine/runtime/loop_body.h"

#include "engine/analysis/body_analysis.h"
#include "engine/ops/control/interface.h"

#include <algorithm>

namespace ty {
namespace {

/// Keeps the node's id and name, so that the profile and errors still lead to it.
void become(Graph& graph, NodeId id, OperatorName op, std::vector<Source> inputs = {}) {
    graph.update(id, [&](Node& node) {
        node.op = op.type;
        node.domain = op.domain;
        node.opset = defaultOpset;
        node.attributes.clear();
        node.inputs = std::move(inputs);
        node.outputs.resize(op == own::output ? 0 : 1);
    });
}

/// The outer program's expressions become symbols of the body's own, which its inputs give values.
TensorType inOwnSymbols(TensorType type, bool keepsSymbols = true) {
    for (Dim& dim : type.shape)
        dim = dim.isKnown() ? dim : keepsSymbols ? Dim::named(toString(dim)) : Dim();
    for (TensorType& entry : type.entries)
        entry = inOwnSymbols(entry, false);
    return type;
}

/// Whether leaving sizes open, or a table's length, would make `type` fit the value.
bool canWiden(const std::optional<TensorType>& type, ValueRef value) {
    return !type || haveSameForm(*type, *value.type) || (type->isTable() && value.type->isTable());
}

} // namespace

LoopBody::LoopBody(const Graph& graph, const Analysis& analysis, NodeId loop,
                   std::shared_ptr<const ProgramSettings> settings)
    : loop_(loop), settings_(std::move(settings)) {
    const Body ports = bodyOf(graph, loop);
    inputs_ = ports.inputs;
    condition_ = ports.outputs[0];
    for (const NodeId output : ports.outputs | std::views::drop(1)) {
        if (std::ssize(carried_) < carriedCount(graph.node(loop)))
            carried_.push_back({output});
        else
            collected_.push_back(output);
    }
    std::ranges::copy_if(graph.childrenOf(loop), std::back_inserter(innerOutputs_),
                         [&](NodeId child) { return graph.node(child).is(own::output); });
    extract(graph, analysis, ports);
    // An observer, and the reference back end, must meet every node.
    if (settings_->backend && !settings_->isUnfused) {
        const Readers readers(graph_);
        for (std::size_t index = 0; index < carried_.size(); ++index)
            findAppending(index, analysis, readers);
    }
}

void LoopBody::extract(const Graph& graph, const Analysis& analysis, const Body& ports) {
    for (const NodeId id : graph.descendantsOf(loop_)) {
        Node node = graph.node(id);
        node.parent = node.parent == loop_ ? topLevel : node.parent;
        for (int port = 0; port < node.inputCount(); ++port) {
            if (const std::string* weight = node.boundWeight(port))
                graph_.setWeight(*weight, graph.weights().at(*weight));
        }
        graph_.put(std::move(node));
    }
    for (const NodeId output : ports.outputs)
        become(graph_, output, own::output, graph_.node(output).inputs);

    const Readers readers(graph_);
    std::set<NodeId> unread;
    for (const NodeId id : ports.inputs) {
        const ValueFacts* facts = analysis.factsOf({id, 0});
        become(graph_, id, facts && facts->constant ? "Identity" : own::input);
        if (readers.of({id, 0}).empty())
            unread.insert(id);
        else if (facts && facts->constant)
            graph_.bind({id, 0}, graph_.node(id).name, {*facts->constant});
        expected_.push_back(facts ? std::optional(inOwnSymbols(facts->type)) : std::nullopt);
    }
    graph_.remove(unread);
}

void LoopBody::findAppending(std::size_t carried, const Analysis& analysis, const Readers& readers) {
    const NodeId input = inputs_[firstCarriedPort + carried];
    const auto isPlain = [&](const Node& node) { return !node.gate && analysis.of(node.id).guard.empty(); };
    // The table must get from the input to the output through nothing but appends that nothing else reads.
    std::vector<NodeId> path{carried_[carried].output};
    for (const Value* value = nullptr; !(value = graph_.node(path.back()).wire(0)) || value->node != input;) {
        const Node* node = value && graph_.contains(value->node) ? &graph_.node(value->node) : nullptr;
        if (!node || !isPlain(*node) || readers.of(*value).size() != 1 ||
            !(node->is("Identity") || (node->is("SequenceInsert") && !node->hasInput(2))))
            return;
        path.push_back(node->id);
    }
    std::vector<std::pair<NodeId, TableRead>> reads;
    for (const InputRef& reader : readers.of({input, 0})) {
        if (reader == InputRef{path.back(), 0})
            continue;
        if (!graph_.contains(reader.node) || reader.port != 0 || !isPlain(graph_.node(reader.node)))
            return;
        const Node& node = graph_.node(reader.node);
        const NodeContext context = contextOf(graph_, settings_->registry, analysis, node.id);
        // A position that is computed might be a constant only in the first iteration, which the analysis is
        // of.
        const bool isStated = !node.wire(1) || graph_.node(node.wire(1)->node).wires().empty();
        const Tensor* position = node.is("SequenceAt") && isStated ? context.constant(1) : nullptr;
        if (position && position->size() == 1 && isInteger(position->element()))
            reads.push_back({node.id, {carried, static_cast<std::int64_t>(position->at(0))}});
        else if (node.is("SequenceLength"))
            reads.push_back({node.id, {carried}});
        else
            return;
    }
    std::vector<NodeId>& appended = carried_[carried].appended;
    std::ranges::copy_if(path | std::views::reverse, std::back_inserter(appended),
                         [&](NodeId id) { return graph_.node(id).is("SequenceInsert"); });
    if (appended.empty())
        return;
    std::set<NodeId> removed(path.begin(), path.end());
    removed.insert(input);
    for (const NodeId id : appended) {
        become(graph_, id, own::output, {graph_.node(id).source(1)});
        removed.erase(id);
    }
    for (const auto& [id, read] : reads) {
        become(graph_, id, own::input);
        inputs_.push_back(id);
        expected_.emplace_back();
        tableReads_.push_back(read);
    }
    graph_.remove(removed);
}

LoopBody::Types LoopBody::typesFor(std::span<const ValueRef> values) const {
    const auto isInBody = [&](std::size_t index) {
        return graph_.contains(inputs_[index]) && graph_.node(inputs_[index]).is(own::input);
    };
    Types types(inputs_.size());
    for (std::size_t index = 0; index < types.size(); ++index) {
        if (isInBody(index))
            types[index] = expected_[index] && canWiden(expected_[index], values[index])
                               ? expected_[index]
                               : *values[index].type;
    }
    for (const InputTypes& earlier : programs_ | std::views::keys) {
        if (std::ranges::equal(earlier.types(), values, canWiden))
            types = earlier.types();
    }
    if (!InputTypes(types).findMisfit(values))
        return types;
    for (std::size_t index = 0; index < types.size(); ++index) {
        if (std::optional<TensorType>& type = types[index]; type && haveSameForm(*type, *values[index].type))
            forgetDifferences(*type, *values[index].type);
        else
            type.reset();
    }
    return types;
}

Graph LoopBody::withInputTypes(const Types& types) const {
    Graph graph = graph_;
    for (std::size_t index = 0; index < types.size(); ++index) {
        if (!graph.contains(inputs_[index]) || !graph.node(inputs_[index]).is(own::input))
            continue;
        graph.update(inputs_[index], [&](Node& input) {
            input.fixedType = types[index];
            if (!types[index])
                input.attributes["entries"] = ops::anyNumberOfEntries;
        });
    }
    return graph;
}

std::shared_ptr<const Program> LoopBody::programFor(std::span<const ValueRef> values) const {
    const std::scoped_lock lock(mutex_);
    for (const auto& [types, program] : programs_ | std::views::reverse) {
        if (!types.findMisfit(values))
            return program;
    }
    Types types = typesFor(values);
    Graph graph = withInputTypes(types);
    requireNoErrors(graph, analyze(graph, settings_->registry));
    auto program = std::make_shared<const Program>(std::move(graph), settings_, loop_);
    return programs_.emplace_back(InputTypes(std::move(types)), std::move(program)).second;
}

TensorType LoopBody::collectedType(std::size_t index, std::span<const ValueRef> values) const {
    Types types;
    for (const ValueRef value : values)
        types.push_back(value ? std::optional(*value.type) : std::nullopt);
    const Graph graph = withInputTypes(types);
    const Analysis analysis = analyze(graph, settings_->registry);
    const NodeContext output = contextOf(graph, settings_->registry, analysis, collected_[index]);
    TensorType type = output.has(0) ? output.type(0) : TensorType();
    std::ranges::replace_if(type.shape, std::not_fn(&Dim::isKnown), Dim(0));
    return type;
}

} // namespace ty
