#include "engine/passes/autodiff/backward_pass.h"

#include "engine/core/text.h"
#include "engine/passes/autodiff/loop_gradient.h"

#include <algorithm>

namespace ty {

std::optional<TensorType> Differentiation::typeOf(const Source& source) const {
    if (const auto* binding = std::get_if<Binding>(&source))
        return graph.weights().at(binding->weight).tensor.type();
    const ValueFacts* facts = analysis.factsOf(std::get<Value>(source));
    return facts ? std::optional(facts->type) : std::nullopt;
}

void BackwardPass::setCurrentNode(NodeId id, std::string purpose, Value gradOutput) {
    node_ = graph_.node(id);
    purpose_ = std::move(purpose);
    gradOutput_ = gradOutput;
    firstIndexOfRule_ = graph_.indexLimit();
}

Value BackwardPass::add(std::string_view op, std::vector<Source> inputs, Attributes attributes,
                        const std::function<void(Node&)>& adjust) {
    const Operator& definition = shared_.registry.get(op);
    const Value added = addHelper(graph_, node_, definition, std::move(inputs), std::move(attributes));
    graph_.update(added.node, [&](Node& node) {
        node.parent = scope_;
        node.gradientOf = purpose_;
        if (definition.outputs.empty())
            node.outputs.clear();
        const auto followsGradient = [this](Value value) {
            return value == gradOutput_ || indexOf(value.node) >= firstIndexOfRule_;
        };
        if (gradOutput_ != Value() && std::ranges::none_of(node.wires(), followsGradient))
            node.gate = gradOutput_;
        adjust(node);
    });
    analyzeNode(graph_, shared_.registry, added.node, shared_.analysis);
    return added;
}

Value BackwardPass::addNode(std::string_view op, std::vector<Source> inputs, Attributes attributes) {
    return add(op, std::move(inputs), std::move(attributes), [](Node&) {});
}

Value BackwardPass::addLike(std::string_view op, Value value, const Source& model) {
    return add(op, {value, model}, {}, [](Node& node) { node.unreadPorts = {1}; });
}

Value BackwardPass::filledLike(const Source& model, Attributes attributes) {
    return add("FillLike", {model}, std::move(attributes), [](Node& node) { node.unreadPorts = {0}; });
}

Value BackwardPass::marked(Value gradient, GradientMark::Kind kind, int port) {
    if (!shared_.trail)
        return gradient;
    const Value copy = addNode("Identity", {gradient});
    (*shared_.trail)[copy.node] = {kind, shared_.originalOf(node_.id), port};
    return copy;
}

bool BackwardPass::wants(int port) const {
    return shared_.activity.isActive(input(port)) && passesGradient(node_, context().definition(), port);
}

std::vector<int> BackwardPass::wantedPorts() const {
    std::vector<int> ports;
    std::ranges::copy_if(std::views::iota(0, node_.inputCount()), std::back_inserter(ports),
                         [this](int port) { return wants(port); });
    return ports;
}

Value BackwardPass::shapedLike(std::string_view op, Value value, int port) {
    const std::optional<TensorType> type = shared_.typeOf(value);
    if (type && isConcrete(*type) && type == shared_.typeOf(input(port)))
        return value;
    return addLike(op, value, input(port));
}

Value BackwardPass::gradOutputIfLive(int port) {
    return add("Identity", {gradOutput_}, {}, [&](Node& node) { node.setInput(gatePort, input(port)); });
}

void BackwardPass::give(int port, const std::function<Value()>& make) {
    if (!wants(port))
        return;
    purpose_ = context().definition().inputName(port);
    addPart(input(port), marked(make(), GradientMark::Kind::Part, port));
}

/// Whether a live output of the node is all of input 0, and gives its gradient back unchanged.
bool BackwardPass::passesWhole(const Node& node) const {
    if (node.is("Identity"))
        return NodeContext(node, *shared_.registry.find(node), {}).flag("propagate_back");
    if (!node.is(own::switchNode))
        return false;
    if (const std::optional<TensorType> predicate = shared_.typeOf(node.source(1)))
        return product(predicate->shape) == Dim(1);
    // Where carried values change their sizes, the forward body still tells the rank.
    const std::optional<TensorType> first =
        shared_.typeOf(graph_.node(shared_.originalOf(node.id)).source(1));
    return first && first->rank() == 0;
}

BackwardPass::Total* BackwardPass::totalBehind(Source source) {
    // The debugger shows the gradient on each wire, so there each part goes the long way.
    while (!totals_.empty() && !shared_.trail) {
        const auto* value = std::get_if<Value>(&source);
        if (value && shared_.activity.isSource(source))
            break;
        if (const auto total = totals_.find(source); total != totals_.end())
            return &total->second;
        if (!value || !passesWhole(graph_.node(value->node)))
            break;
        source = graph_.node(value->node).source(0);
    }
    return nullptr;
}

void BackwardPass::giveByKernel(std::vector<int> ports, const BackwardReads& reads) {
    std::erase_if(ports, [this](int port) { return !wants(port); });
    if (ports.empty())
        return;
    const Operator& definition = context().definition();
    purpose_ =
        ports.size() > 3 ? "inputs" : join(ports, ", ", [&](int port) { return definition.inputName(port); });
    node_.feedsBackward = true;
    graph_.put(node_);
    // An iteration that picks its slice of a sequence must not pay for a gradient of the whole sequence. But
    // a padding index would clear what other nodes have added.
    const bool selects = definition.traits.readsOnlySelectedElements && ports == std::vector{0} &&
                         !reads.output && !node_.attributes.contains("padding_index");
    Total* total = selects ? totalBehind(input(0)) : nullptr;
    std::vector<Source> inputs = node_.inputs;
    inputs.push_back(total ? total->value : reads.output ? output_ : Source());
    inputs.emplace_back(gradOutput_);
    const Value first = add(total ? "BackwardToTotal" : "Backward", std::move(inputs), {}, [&](Node& node) {
        node.outputs.resize(total ? 0 : ports.size());
        node.backwardOf = std::make_shared<const BackwardOf>(node_, &definition, ports, output_.port);
        std::ranges::copy_if(std::views::iota(0, node_.inputCount()),
                             std::inserter(node.unreadPorts, node.unreadPorts.end()),
                             [&](int port) { return !reads.inputs.contains(port); });
    });
    if (total) {
        total->isReached = true;
        return;
    }
    for (int index = 0; index < std::ssize(ports); ++index)
        addPart(input(ports[index]), marked({first.node, index}, GradientMark::Kind::Part, ports[index]));
}

bool BackwardPass::finishTotal(const Source& source) {
    const Total& total = totals_.at(source);
    if (!hasParts(source))
        return total.isReached;
    for (const Value part : parts_.at(source)) {
        setCurrentNode(part.node, "sum over iterations");
        addNode("AddToTotal", {total.value, part});
    }
    return true;
}

/// Replaces the parts of a gradient with their sum, so that a second call adds no node.
Value BackwardPass::sumOfParts(const Source& source) {
    std::vector<Value>& parts = parts_.at(source);
    if (parts.size() == 1)
        return parts[0];
    const Analysis& analysis = shared_.analysis;
    const std::optional<TensorType> type = shared_.typeOf(source);
    const bool goTogether = std::ranges::all_of(
        parts, [&](Value part) { return analysis.guardOf(part) == analysis.guardOf(parts[0]); });
    parts = {
        addNode(goTogether && type && !type->isTable() ? "Sum" : "Accumulate", {parts.begin(), parts.end()})};
    if (const auto* value = std::get_if<Value>(&source))
        parts[0] = marked(parts[0], GradientMark::Kind::Sum, value->port);
    return parts[0];
}

void BackwardPass::walk(const std::vector<NodeId>& order) {
    for (const NodeId id : order | std::views::reverse) {
        if (graph_.node(id).is(own::loop)) {
            differentiateLoop(shared_, *this, id);
            continue;
        }
        for (int port = 0; port < graph_.node(id).outputCount(); ++port)
            propagate({id, port});
    }
}

void BackwardPass::propagate(Value value) {
    if (!hasParts(value))
        return;
    const Value total = gradientOf(value, false);
    if (!shared_.activity.dependsOnSource(value))
        return;
    setCurrentNode(value.node, purpose_, total);
    const Operator& definition = *shared_.registry.find(node_);
    output_ = value;
    context_ = std::make_unique<NodeContext>(
        contextOf(graph_, shared_.registry, shared_.analysis, value.node).pointedAt(node_));
    try {
        if (definition.lacksGradient)
            fail("the gradient of {} cannot be computed", definition.title);
        definition.gradient(*this);
    } catch (const Error& error) {
        throw NodeError(node_.origins().front(),
                        std::format("{}: {}", graph_.node(shared_.originalOf(node_.id)).name, error.what()));
    }
}

/// Returns an arbitrary node if nothing reads the weight.
NodeId BackwardPass::firstReaderOf(const std::string& weight) {
    if (firstReaders_.empty()) {
        for (const Node& node : graph_.nodes()) {
            for (const Source& source : node.inputs) {
                if (const auto* binding = std::get_if<Binding>(&source))
                    firstReaders_.emplace(binding->weight, node.id);
            }
        }
    }
    const auto found = firstReaders_.find(weight);
    return found == firstReaders_.end() ? graph_.nodes().front().id : found->second;
}

Value BackwardPass::gradientOf(const Source& source, bool fillsWithZeros) {
    const auto* value = std::get_if<Value>(&source);
    setCurrentNode(value ? value->node : firstReaderOf(std::get<Binding>(source).weight), "sum of gradients");
    if (!hasParts(source))
        return filledLike(source);
    const Value sum = sumOfParts(source);
    if (!fillsWithZeros ||
        implies(value ? shared_.analysis.guardOf(*value) : Guard(), shared_.analysis.guardOf(sum)))
        return sum;
    return addNode("Accumulate", {sum, filledLike(source)});
}

} // namespace ty
