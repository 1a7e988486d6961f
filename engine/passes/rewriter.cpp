#include "engine/passes/rewriter.h"

#include "engine/ir/portable_kernel.h"

#include <algorithm>

namespace ty {
namespace {

std::optional<Tensor> constantWithin(const Graph& graph, const Registry& registry, const Node& node, int port,
                                     int nodesLeft) {
    if (const Tensor* bound = graph.boundTensor(node, port))
        return *bound;
    const Value* value = node.wire(port);
    if (!value || nodesLeft == 0)
        return std::nullopt;
    const Node& producer = graph.node(value->node);
    const Operator* definition = registry.find(producer);
    if (!definition || !definition->kernel || definition->traits.isRandom || producer.gate)
        return std::nullopt;
    std::vector<std::optional<ValueFacts>> inputs(producer.inputs.size());
    for (int at = 0; at < producer.inputCount(); ++at) {
        if (!producer.hasInput(at))
            continue;
        const std::optional<Tensor> input = constantWithin(graph, registry, producer, at, nodesLeft - 1);
        if (!input)
            return std::nullopt;
        inputs[at] = {input->type(), input};
    }
    return withErrorContext(producer.name,
                            [&] { return evaluate({producer, *definition, inputs}).at(value->port); });
}

} // namespace

Rewriter::Rewriter(Graph& graph, const Registry& registry, const Analysis& analysis,
                   LayerArithmetic arithmetic)
    : graph_(graph), original_(graph), registry_(registry), analysis_(analysis), arithmetic_(arithmetic) {}

bool Rewriter::apply(Pattern pattern) {
    for (const NodeId id : analysis_.order) {
        if (!replaced_.contains(id))
            pattern(*this, original_.node(id));
    }
    if (hasChanged_)
        finish();
    return hasChanged_;
}

const Node* Rewriter::match(const Node& node, const NodeFilter& filter) const {
    if ((filter.op && !node.is(*filter.op)) || node.gate || replaced_.contains(node.id))
        return nullptr;
    if (!filter.mustGiveF32)
        return &node;
    const ValueFacts* facts = node.outputCount() == 1 ? analysis_.factsOf({node.id, 0}) : nullptr;
    return facts && facts->type.element == ElementType::F32 ? &node : nullptr;
}

const Node* Rewriter::producerOf(const Node& node, int port, const NodeFilter& filter) const {
    return node.wire(port) ? producerOf(*node.wire(port), filter) : nullptr;
}

const Node* Rewriter::producerOf(Value value, const NodeFilter& filter) const {
    return match(original_.node(value.node), filter);
}

const Node* Rewriter::onlyReaderOf(const Node& node, const NodeFilter& filter) const {
    const std::vector<InputRef>& readers = readersOf(node);
    return readers.size() == 1 ? match(original_.node(readers[0].node), filter) : nullptr;
}

const std::vector<InputRef>& Rewriter::readersOf(Value value) const {
    if (!readers_)
        readers_.emplace(original_);
    return readers_->of(value);
}

std::optional<TensorType> Rewriter::typeOf(Value value) const {
    const ValueFacts* facts = analysis_.factsOf(value);
    return facts ? std::optional(facts->type) : std::nullopt;
}

NodeContext Rewriter::contextOf(const Node& node) const {
    std::vector<std::optional<ValueFacts>> inputs(node.inputs.size());
    for (int port = 0; port < node.inputCount(); ++port) {
        const Value* wire = node.wire(port);
        const Tensor* constant = boundTensor(node, port);
        if (const auto found = wire ? substitutes_.find(*wire) : substitutes_.end();
            found != substitutes_.end()) {
            if (const auto* binding = std::get_if<Binding>(&found->second))
                constant = &graph_.weights().at(binding->weight).tensor;
        }
        if (constant)
            inputs[port] = ValueFacts{constant->type(), *constant};
        else if (const ValueFacts* facts = wire ? analysis_.factsOf(*wire) : nullptr)
            inputs[port] = *facts;
    }
    return {node, *registry_.find(node), std::move(inputs)};
}

std::optional<double> Rewriter::boundNumber(const Node& node, int port) const {
    const Tensor* bound = boundTensor(node, port);
    return bound && bound->size() == 1 && isNumber(bound->element()) ? std::optional(bound->at(0))
                                                                     : std::nullopt;
}

std::optional<Tensor> Rewriter::constantOn(const Node& node, int port) const {
    constexpr int mostNodes = 4;
    return constantWithin(original_, registry_, node, port, mostNodes);
}

bool Rewriter::canAbsorb(const Node& root, const std::set<NodeId>& inner) const {
    const auto isInside = [&](const InputRef& reader) {
        return reader.node == root.id || inner.contains(reader.node);
    };
    return std::ranges::all_of(inner, [&](NodeId id) {
        return std::ranges::all_of(readersOf(Value{id, 0}), isInside) &&
               analysis_.of(id).guard == factsOf(root).guard;
    });
}

NodeBuilder Rewriter::builderFor(const Node& origin) {
    hasChanged_ = true;
    return {graph_, registry_, origin};
}

void Rewriter::replace(const Node& root, Value result, const std::set<NodeId>& absorbed) {
    std::vector<NodeId> origins;
    for (const NodeId id : absorbed)
        std::ranges::copy(original_.node(id).origins(), std::back_inserter(origins));
    std::ranges::copy(graph_.node(result.node).origins(), std::back_inserter(origins));
    builderFor(root).replaceOrigin(result);
    update(root.id, [&](Node& node) { node.standsFor = std::move(origins); });
    replaced_.insert(root.id);
    replaced_.insert(absorbed.begin(), absorbed.end());
    removed_.insert(absorbed.begin(), absorbed.end());
}

void Rewriter::replaceWith(const Node& node, const std::vector<Source>& results) {
    for (int port = 0; port < node.outputCount(); ++port)
        substitutes_[{node.id, port}] = resolved(results.at(port));
    replaced_.insert(node.id);
    removed_.insert(node.id);
    hasChanged_ = true;
}

void Rewriter::mergeIntoProducer(const Node& node) {
    graph_.update(node.wire(0)->node, [&](Node& producer) {
        producer.standsFor = producer.origins();
        std::ranges::copy(node.origins(), std::back_inserter(producer.standsFor));
    });
    replaceWith(node, {node.source(0)});
}

void Rewriter::redirectReaders(Value from, Value to) {
    for (const InputRef& reader : readersOf(from)) {
        if (graph_.node(reader.node).source(reader.port) == Source(from))
            graph_.connect(reader, to);
    }
    hasChanged_ = true;
}

void Rewriter::update(NodeId id, const std::function<void(Node&)>& change) {
    graph_.update(id, change);
    hasChanged_ = true;
}

Source Rewriter::resolved(const Source& source) const {
    const auto* value = std::get_if<Value>(&source);
    const auto found = value ? substitutes_.find(*value) : substitutes_.end();
    return found == substitutes_.end() ? source : found->second;
}

void Rewriter::finish() {
    for (const NodeId id : substitutes_.empty() ? std::vector<NodeId>() : graph_.nodeIds()) {
        for (const int port : graph_.node(id).wiredPorts()) {
            if (const auto found = substitutes_.find(*graph_.node(id).wire(port));
                found != substitutes_.end())
                graph_.connect({id, port}, found->second);
        }
    }
    graph_.remove(removed_);
    // Removing one node can leave another unread.
    for (std::size_t before = 0; !maybeUnread_.empty() && before != graph_.size();) {
        before = graph_.size();
        const Readers readers(graph_);
        std::set<NodeId> unread;
        std::erase_if(maybeUnread_,
                      [&](NodeId id) { return readers.of({id, 0}).empty() && unread.insert(id).second; });
        graph_.remove(unread);
    }
    graph_.removeUnusedWeights();
}

Analysis analyzeTopLevel(const Graph& graph, const Registry& registry) {
    Analysis analysis = analyze(graph, registry);
    std::erase_if(analysis.order, [&](NodeId id) { return graph.node(id).parent != topLevel; });
    return analysis;
}

bool rewrite(Graph& graph, const Registry& registry, Pattern pattern) {
    const Analysis analysis = analyzeTopLevel(graph, registry);
    return Rewriter(graph, registry, analysis).apply(pattern);
}

} // namespace ty
