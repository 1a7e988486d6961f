// Reverse mode. One walk from the objective back to the sources visits each node once, after all its readers.
// A gradient is live only in runs in which it flows, so an untaken branch does no backward work.

#include "engine/passes/autodiff/differentiate.h"

#include "engine/analysis/dump.h"
#include "engine/core/text.h"
#include "engine/ir/bodies.h"
#include "engine/ir/gradient_builder.h"

#include <algorithm>

namespace ty {
namespace {

class BackwardPass final : public GradientBuilder {
public:
    BackwardPass(Graph& graph, const Registry& registry, Phase phase, GradientTrail* trail)
        : graph_(graph),
          registry_(registry),
          phase_(phase),
          trail_(trail),
          analysis_(analyze(graph, registry)) {}

    std::vector<Value> run(const GradientRequest& request) {
        const std::vector<NodeId> order = analysis_.order;
        for (const Source& source : request.sources)
            checkSource(source);
        markActive(order, request.sources);
        seed(request.objective);
        for (const NodeId id : order | std::views::reverse) {
            for (int port = 0; port < graph_.node(id).outputCount(); ++port)
                propagate({id, port});
        }
        std::vector<Value> gradients;
        std::ranges::transform(request.sources, std::back_inserter(gradients), [&](const Source& source) {
            return gradientOf(source, request.fillsWithZeros);
        });
        return gradients;
    }

    const NodeContext& context() const override { return *context_; }
    Phase phase() const override { return phase_; }
    Source input(int port) const override { return node_.source(port); }
    Value output() const override { return output_; }
    Value gradOutput() const override { return gradOutput_; }

    bool wants(int port) const override {
        const PortKind kind = kindOfPort(node_, context().definition(), port);
        return isActive(input(port)) && kind != PortKind::Setting && kind != PortKind::Position &&
               kind != PortKind::Predicate;
    }

    std::vector<int> wantedPorts() const override {
        std::vector<int> ports;
        std::ranges::copy_if(std::views::iota(0, node_.inputCount()), std::back_inserter(ports),
                             [this](int port) { return wants(port); });
        return ports;
    }

    Value addNode(std::string_view op, std::vector<Source> inputs, Attributes attributes) override {
        return add(op, std::move(inputs), std::move(attributes), [](Node&) {});
    }

    Value shapedLike(std::string_view op, Value value, int port) override {
        const std::optional<TensorType> type = typeOf(value);
        if (type && isConcrete(*type) && type == typeOf(input(port)))
            return value;
        return add(op, {value, input(port)}, {}, [](Node& node) { node.unreadPorts = {1}; });
    }

    Value gradOutputIfLive(int port) override {
        return add("Identity", {gradOutput_}, {}, [&](Node& node) { node.setInput(gatePort, input(port)); });
    }

    void give(int port, const std::function<Value()>& make) override {
        if (!wants(port))
            return;
        purpose_ = context().definition().inputName(port);
        const Value part = marked(make(), GradientMark::Kind::Part, port);
        parts_[input(port)].push_back(part);
    }

    void giveByKernel(std::vector<int> ports, const BackwardReads& reads) override {
        std::erase_if(ports, [this](int port) { return !wants(port); });
        if (ports.empty())
            return;
        const Operator& definition = context().definition();
        purpose_ = ports.size() > 3 ? "inputs"
                                    : join(ports, ", ", [&](int port) { return definition.inputName(port); });
        node_.feedsBackward = true;
        graph_.put(node_);
        std::vector<Source> inputs = node_.inputs;
        inputs.emplace_back();
        if (reads.output)
            inputs.back() = output_;
        inputs.emplace_back(gradOutput_);
        const Value first = add("Backward", std::move(inputs), {}, [&](Node& node) {
            node.outputs.resize(ports.size());
            node.backwardOf = std::make_shared<const BackwardOf>(node_, &definition, ports, output_.port);
            std::ranges::copy_if(std::views::iota(0, node_.inputCount()),
                                 std::inserter(node.unreadPorts, node.unreadPorts.end()),
                                 [&](int port) { return !reads.inputs.contains(port); });
        });
        for (int index = 0; index < std::ssize(ports); ++index)
            parts_[input(ports[index])].push_back(
                marked({first.node, index}, GradientMark::Kind::Part, ports[index]));
    }

private:
    std::optional<TensorType> typeOf(const Source& source) const {
        if (const auto* binding = std::get_if<Binding>(&source))
            return graph_.weights().at(binding->weight).tensor.type();
        const ValueFacts* facts = analysis_.factsOf(std::get<Value>(source));
        return facts ? std::optional(facts->type) : std::nullopt;
    }

    bool mayHoldFloats(const Source& source) const {
        const std::optional<TensorType> type = typeOf(source);
        return !type || holds(*type, isFloat);
    }

    void checkSource(const Source& source) const {
        const auto* value = std::get_if<Value>(&source);
        const std::string name = value ? describe(graph_, *value) : std::get<Binding>(source).weight;
        if (value && graph_.node(value->node).parent != topLevel)
            fail("{} is inside a Loop, and gradients cannot flow through a Loop", name);
        if (const std::optional<TensorType> type = typeOf(source); type && !holds(*type, isFloat))
            fail("{} is {}, and only floats have gradients", name, toString(*type));
    }

    bool isActive(const Source& source) const {
        const auto* value = std::get_if<Value>(&source);
        return sources_.contains(source) || (value && dependents_.contains(*value));
    }

    /// Finds the values that depend on a source, since only they need gradients.
    void markActive(const std::vector<NodeId>& order, const std::vector<Source>& sources) {
        sources_.insert(sources.begin(), sources.end());
        std::set<NodeId> activeLoops;
        for (const NodeId id : order) {
            const Node& node = graph_.node(id);
            const bool readsActive =
                activeLoops.contains(id) ||
                std::ranges::any_of(node.inputs, [this](const Source& source) { return isActive(source); });
            const Operator& definition = *registry_.find(node);
            if (!readsActive || (!definition.gradient && !definition.lacksGradient))
                continue;
            activeLoops.insert(node.parent);
            for (int port = 0; port < node.outputCount(); ++port) {
                const bool isIndexOrMask = !node.hasBody() && definition.outputPort(port)->minor;
                if (!isIndexOrMask && mayHoldFloats(Value{id, port}))
                    dependents_.insert({id, port});
            }
        }
    }

    /// Nodes that are added from here on are charged to node `id`.
    void setCurrentNode(NodeId id, std::string purpose) {
        node_ = graph_.node(id);
        purpose_ = std::move(purpose);
        gradOutput_ = {};
    }

    Value add(std::string_view op, std::vector<Source> inputs, Attributes attributes,
              const std::function<void(Node&)>& adjust) {
        const Value added =
            addHelper(graph_, node_, registry_.get(op), std::move(inputs), std::move(attributes));
        graph_.update(added.node, [&](Node& node) {
            node.parent = topLevel;
            node.gradientOf = purpose_;
            const auto followsGradient = [this](Value value) {
                return value == gradOutput_ || value.node > lastBeforeRule_;
            };
            if (gradOutput_ != Value() && std::ranges::none_of(node.wires(), followsGradient))
                node.gate = gradOutput_;
            adjust(node);
        });
        analyzeNode(graph_, registry_, added.node, analysis_);
        return added;
    }

    /// Records a gradient in the trail. A rule may pass its gradOutput on unchanged, so an Identity is added
    /// to give the debugger a node to stop at.
    Value marked(Value gradOutput, GradientMark::Kind kind, int port) {
        if (!trail_)
            return gradOutput;
        const Value copy = addNode("Identity", {gradOutput}, {});
        (*trail_)[copy.node] = {kind, node_.id, port};
        return copy;
    }

    Value filledLike(const Source& model, Attributes attributes) {
        return add("FillLike", {model}, std::move(attributes), [](Node& node) { node.unreadPorts = {0}; });
    }

    void seed(const Objective& objective) {
        checkSource(objective.value);
        setCurrentNode(objective.value.node, "objective");
        Attributes ones{{"ones", std::int64_t{1}}};
        if (!objective.element.empty())
            ones = {{"element", objective.element}};
        const Value gradOutput = objective.takesLargest ? addNode("MarkLargest", {objective.value}, {})
                                                        : filledLike(objective.value, ones);
        parts_[objective.value].push_back(marked(gradOutput, GradientMark::Kind::Seed, objective.value.port));
    }

    /// Replaces the parts of a gradient with their sum, so that a second call adds no node.
    Value sumOfParts(const Source& source) {
        std::vector<Value>& parts = parts_.at(source);
        if (parts.size() == 1)
            return parts[0];
        const std::optional<TensorType> type = typeOf(source);
        const bool goTogether = std::ranges::all_of(
            parts, [&](Value part) { return analysis_.guardOf(part) == analysis_.guardOf(parts[0]); });
        parts = {addNode(goTogether && type && !type->isTable() ? "Sum" : "Accumulate",
                         {parts.begin(), parts.end()}, {})};
        if (const auto* value = std::get_if<Value>(&source))
            parts[0] = marked(parts[0], GradientMark::Kind::Sum, value->port);
        return parts[0];
    }

    void propagate(Value value) {
        if (!parts_.contains(value))
            return;
        setCurrentNode(value.node, "sum of gradients");
        const Value total = sumOfParts(value);
        const Operator& definition = *registry_.find(node_);
        if (!dependents_.contains(value))
            return;
        output_ = value;
        gradOutput_ = total;
        lastBeforeRule_ = analysis_.order.back();
        context_ = std::make_unique<NodeContext>(
            contextOf(graph_, registry_, analysis_, value.node).pointedAt(node_));
        try {
            if (definition.lacksGradient)
                fail("the gradient of {} cannot be computed", definition.title);
            definition.gradient(*this);
        } catch (const Error& error) {
            throw NodeError(node_.origins().front(), std::format("{}: {}", node_.name, error.what()));
        }
    }

    /// Returns an arbitrary node if nothing reads the weight.
    NodeId firstReaderOf(const std::string& weight) {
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

    Value gradientOf(const Source& source, bool fillsWithZeros) {
        const auto* value = std::get_if<Value>(&source);
        const auto* binding = std::get_if<Binding>(&source);
        setCurrentNode(value ? value->node : firstReaderOf(binding->weight), "sum of gradients");
        const Guard guard = value ? analysis_.guardOf(*value) : Guard();
        if (parts_.contains(source) &&
            (!fillsWithZeros || implies(guard, analysis_.guardOf(sumOfParts(source)))))
            return sumOfParts(source);
        const Value zeros = filledLike(source, {});
        return parts_.contains(source) ? addNode("Accumulate", {sumOfParts(source), zeros}, {}) : zeros;
    }

    Graph& graph_;
    const Registry& registry_;
    Phase phase_;
    GradientTrail* trail_;
    Analysis analysis_;          ///< Grows with the graph.
    std::set<Value> dependents_; ///< The values that depend on a source.
    std::set<Source> sources_;
    std::map<std::string, NodeId> firstReaders_; ///< By weight.
    /// The contributions to each gradient, one from each reader.
    std::map<Source, std::vector<Value>> parts_;

    // The node whose rule is running.
    Node node_;
    std::unique_ptr<NodeContext> context_;
    Value output_;
    Value gradOutput_;
    NodeId lastBeforeRule_{};
    std::string purpose_;
};

} // namespace

std::vector<Value> differentiate(Graph& graph, const Registry& registry, const GradientRequest& request,
                                 Phase phase, GradientTrail* trail) {
    return BackwardPass(graph, registry, phase, trail).run(request);
}

std::string constantObjectiveWarning(const Graph& graph, const Registry& registry,
                                     const Objective& objective) {

    std::vector<Value> pending(objective.isSum() ? 1 : 0, objective.value);
    for (std::set<Value> seen; !pending.empty();) {
        const Value value = pending.back();
        pending.pop_back();
        const Node& node = graph.node(value.node);
        if (node.is("Softmax"))
            return std::format("{} is a Softmax, so its sum is constant and its gradient zero; differentiate "
                               "one element or a loss",
                               node.name);
        const Traits& traits = registry.traitsOf(node);
        const bool keepsSum = traits.keepsValues || traits.isLinearReduction;
        for (const int port : node.wiredPorts()) {
            if (port != gatePort && (node.is(own::merge) || (keepsSum && port == 0)) &&
                seen.insert(*node.wire(port)).second)
                pending.push_back(*node.wire(port));
        }
    }
    return {};
}

} // namespace ty
