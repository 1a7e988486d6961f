#include "engine/runtime/loop_body.h"

#include "engine/analysis/appended_table.h"
#include "engine/analysis/body_analysis.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/training/loop_steps.h"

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
    : loop_(loop), settings_(std::move(settings)), isBackward_(!graph.node(loop).gradientOf.empty()) {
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
    extract(graph);
    takeGradientNodes(ports);
    makePorts(analysis, ports);
    for (const NodeId input : inputs_) {
        const ValueFacts* facts = analysis.factsOf({input, 0});
        expected_.push_back(facts ? std::optional(inOwnSymbols(facts->type)) : std::nullopt);
    }
    const Readers readers(graph_);
    for (std::size_t index = 0; !forwardLoop_ && index < carried_.size(); ++index)
        carried_[index].isInPlace = isUpdatedInPlace(index, analysis, readers);
    // An observer, and the reference back end, must meet every node.
    if (settings_->backend && !settings_->isUnfused && !forwardLoop_) {
        for (std::size_t index = 0; index < carried_.size(); ++index) {
            if (!carried_[index].isKept)
                findAppending(index, analysis, readers);
        }
    }
}

void LoopBody::extract(const Graph& graph) {
    // The nodes that passes add must not get the ids of nodes outside the body, which an observer knows.
    const auto unused = static_cast<NodeId>(graph.indexLimit());
    graph_.put({.id = unused});
    graph_.removeUnread(unused);
    for (const NodeId id : graph.descendantsOf(loop_)) {
        Node node = graph.node(id);
        node.parent = node.parent == loop_ ? topLevel : node.parent;
        for (int port = 0; port < node.inputCount(); ++port) {
            if (const std::string* weight = node.boundWeight(port))
                graph_.setWeight(*weight, graph.weights().at(*weight));
        }
        graph_.put(std::move(node));
    }
}

void LoopBody::takeGradientNodes(const Body& ports) {
    const auto portReadBy = [&](const Node& node) -> std::size_t {
        return std::ranges::find(ports.inputs, node.wire(0)->node) - ports.inputs.begin();
    };
    for (const NodeId id : graph_.childrenOf(topLevel)) {
        const Node& node = graph_.node(id);
        const NodeContext context(node, *settings_->registry.find(node), {});
        if (node.is(own::keepCarried)) {
            for (const std::int64_t index : context.get<Integers>("carried"))
                carried_[index].isKept = true;
            graph_.removeUnread(id);
        } else if (node.is(own::reverseOf)) {
            forwardLoop_ = static_cast<NodeId>(context.integer("loop"));
            graph_.removeUnread(id);
        } else if (node.is(own::keptValue)) {
            keptReads_.push_back(
                {inputs_.size(), static_cast<std::size_t>(context.integer("carried")), portReadBy(node)});
            become(graph_, inputs_.emplace_back(id), own::input);
        } else if (node.is(own::keptEntry)) {
            const auto* position = context.find<std::int64_t>("position");
            entryReads_.push_back({inputs_.size(), portReadBy(node), context.integer("appends"),
                                   position ? std::optional(*position) : std::nullopt,
                                   context.flag("from_end")});
            become(graph_, inputs_.emplace_back(id), own::input);
        }
    }
    for (std::size_t index = 0; forwardLoop_ && index < carried_.size(); ++index) {
        Carried& carried = carried_[index];
        carried.isTotal =
            graph_.node(carried.output).source(0) == Source(Value{ports.inputs[firstCarriedPort + index], 0});
        if (carried.isTotal)
            graph_.removeUnread(carried.output);
    }
}

void LoopBody::makePorts(const Analysis& analysis, const Body& ports) {
    for (const NodeId output : ports.outputs) {
        if (graph_.contains(output))
            become(graph_, output, own::output, graph_.node(output).inputs);
    }
    const Readers readers(graph_);
    std::set<NodeId> unread;
    for (const NodeId id : ports.inputs) {
        const ValueFacts* facts = analysis.factsOf({id, 0});
        become(graph_, id, facts && facts->constant ? "Identity" : own::input);
        if (readers.of({id, 0}).empty())
            unread.insert(id);
        else if (facts && facts->constant)
            graph_.bind({id, 0}, graph_.node(id).name, {*facts->constant});
    }
    graph_.remove(unread);
}

bool LoopBody::isUpdatedInPlace(std::size_t carried, const Analysis& analysis, const Readers& readers) const {
    // The ports of inlined Modules are Identities.
    const auto soleReaderOf = [&](Value value) -> std::optional<InputRef> {
        for (; readers.of(value).size() == 1; value = {readers.of(value)[0].node, 0}) {
            if (!graph_.node(readers.of(value)[0].node).is("Identity"))
                return readers.of(value)[0];
        }
        return std::nullopt;
    };
    const Value before{inputs_[firstCarriedPort + carried], 0};
    const std::optional<InputRef> reader = soleReaderOf(before);
    if (!reader)
        return false;
    const Traits& traits = settings_->registry.traitsOf(graph_.node(reader->node));
    return std::ranges::any_of(traits.updatesInPlace, [&](const std::pair<int, int>& ports) {
        const Value after{reader->node, ports.second};
        return ports.first == reader->port && soleReaderOf(after) == InputRef{carried_[carried].output, 0} &&
               analysis.factsOf(after) && analysis.factsOf(before)->type == analysis.factsOf(after)->type;
    });
}

void LoopBody::findAppending(std::size_t carried, const Analysis& analysis, const Readers& readers) {
    const NodeId input = inputs_[firstCarriedPort + carried];
    const NodeId output = carried_[carried].output;
    const std::optional<AppendedTable> table =
        findAppendedTable(graph_, settings_->registry, analysis, readers, input, output);
    if (!table)
        return;
    carried_[carried].appended = table->appends;
    std::set<NodeId> removed(table->path.begin(), table->path.end());
    removed.insert({input, output});
    for (const NodeId id : table->appends) {
        become(graph_, id, own::output, {graph_.node(id).source(1)});
        removed.erase(id);
    }
    for (const auto& [id, position] : table->reads) {
        become(graph_, id, own::input);
        inputs_.push_back(id);
        expected_.emplace_back();
        tableReads_.push_back({carried, position});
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
