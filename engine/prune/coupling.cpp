#include "engine/prune/coupling.h"

#include "engine/ir/bypass.h"
#include "engine/ir/weights.h"
#include "engine/passes/specialise.h"

#include <algorithm>

namespace ty {
namespace {

/// A bypassed sum or norm stays in step with its neighbours, so that the bypass can still be lifted.
void settleBypasses(Graph& graph, const Registry& registry) {
    for (const NodeId id : graph.nodeIds()) {
        const Traits& traits = registry.traitsOf(graph.node(id));
        if (isBypassed(graph.node(id)) && (traits.isElementwise || traits.layer == LayerKind::Normalisation))
            setBypassed(graph, id, false);
    }
    applyBypasses(graph);
}

/// Exporters store equal tensors once, such as all biases that are zero. That ties no channels.
void separateEqualWeights(Graph& graph) {
    std::map<std::string, std::vector<InputRef>> readers;
    for (const Node& node : graph.nodes()) {
        for (int port = 0; port < node.inputCount(); ++port) {
            if (const std::string* name = node.boundWeight(port))
                readers[*name].push_back({node.id, port});
        }
    }
    for (const auto& [name, ports] : readers) {
        const Weight weight = graph.weights().at(name);
        if (ports.size() < 2 || !isFloat(weight.tensor.element()) || weight.tensor.size() < 2 ||
            (weight.role != WeightRole::Constant && !holdsOneValue(weight.tensor)))
            continue;
        for (const InputRef& port : ports)
            graph.bind(port, std::format("{}.{}", graph.node(port.node).name, port.port), weight);
    }
}

Graph flattened(Graph graph, const Registry& registry) {
    settleBypasses(graph, registry);
    inlineModules(graph);
    separateEqualWeights(graph);
    return graph;
}

ChannelAxis axisAt(const Node& node, const ChannelRange& range) {
    return {range.isOutput ? Source(Value{node.id, range.port}) : node.source(range.port), range.axis};
}

} // namespace

Integers Coupling::unitSizes() const {
    Integers sizes(units);
    for (const std::int64_t unit : unitAt.at(own)) {
        if (unit != noUnit)
            ++sizes[unit];
    }
    return sizes;
}

void Coupling::remove(std::span<const std::int64_t> removedUnits, RemovedChannels& removed) const {
    std::vector<bool> goes(units);
    for (const std::int64_t unit : removedUnits)
        goes.at(unit) = true;
    for (const auto& [axis, positions] : unitAt) {
        for (std::size_t at = 0; at < positions.size(); ++at) {
            if (positions[at] != noUnit && goes[positions[at]])
                removed.try_emplace(axis, positions.size()).first->second[at] = true;
        }
    }
}

/// Finds the units of one layer, by following the links from each of its channels.
class ChannelGraph::Walk {
public:
    /// Where an axis is reshaped to several, the walk takes the one at `factor`, counted from the outermost.
    Walk(const ChannelGraph& graph, std::size_t factor) : graph_(graph), factor_(factor) {}

    Coupling from(const ChannelLayer& layer) {
        Coupling coupling{layer.id, layer.output};
        const std::size_t seed = graph_.indices_.at(layer.output);
        for (std::int64_t channel = 0; channel < graph_.axes_[seed].length; ++channel) {
            const std::vector<Position> unit = spreadFrom({seed, channel});
            if (unit.empty() || isBlocked_)
                continue;
            for (const auto& [axis, position] : unit) {
                const Axis& reached = graph_.axes_[axis];
                coupling.unitAt.try_emplace(reached.name, reached.length, Coupling::noUnit)
                    .first->second[position] = coupling.units;
            }
            ++coupling.units;
        }
        return coupling;
    }

    /// The first node that kept a unit from being removed.
    std::optional<NodeId> blocker() const { return blocker_; }

private:
    using Position = std::pair<std::size_t, std::int64_t>;

    std::vector<Position> spreadFrom(Position seed) {
        std::vector<Position> unit;
        isBlocked_ = false;
        const auto reach = [&](std::size_t axis, std::int64_t position) {
            auto isReached = reached_.try_emplace(axis, graph_.axes_[axis].length).first->second[position];
            if (!isReached)
                unit.emplace_back(axis, position);
            isReached = true;
        };
        reach(seed.first, seed.second);
        for (std::size_t next = 0; next < unit.size(); ++next) { // NOLINT(modernize-loop-convert): it grows
            const auto [axis, position] = unit[next];
            if (const std::optional<NodeId>& node = graph_.axes_[axis].fixedBy)
                block(*node);
            for (const auto& [index, side] : graph_.axes_[axis].links) {
                const Link& link = graph_.links_[index];
                const std::optional<std::int64_t> channel = link.ranges[side].channelAt(position);
                if (!channel || !follows(index, side) || !crossed_.emplace(index, *channel).second)
                    continue;
                for (const int end : {0, 1}) {
                    for (const std::int64_t linked : link.ranges[end].positionsOf(*channel))
                        reach(link.axes[end], linked);
                }
            }
        }
        return unit;
    }

    bool follows(std::size_t index, int side) {
        const Link& link = graph_.links_[index];
        if (!link.choice)
            return true;
        const std::vector<std::size_t>& factors = graph_.choices_[*link.choice];
        const std::size_t wanted = side == 0 ? factors[std::min(factor_, factors.size() - 1)] : index;
        const bool isChosen = chosen_.try_emplace(*link.choice, wanted).first->second == index;
        if (!isChosen && side == 1)
            block(link.node);
        return isChosen;
    }

    void block(NodeId node) {
        isBlocked_ = true;
        blocker_ = blocker_.value_or(node);
    }

    const ChannelGraph& graph_;
    std::size_t factor_;
    std::map<std::size_t, std::vector<bool>> reached_;
    std::set<std::pair<std::size_t, std::int64_t>> crossed_;
    std::map<std::size_t, std::size_t> chosen_;
    std::optional<NodeId> blocker_;
    bool isBlocked_ = false;
};

ChannelGraph::ChannelGraph(const Graph& graph, const Registry& registry)
    : registry_(registry), flat_(flattened(graph, registry)), analysis_(analyze(flat_, registry)) {
    for (const NodeId id : analysis_.order) {
        const Node& node = flat_.node(id);
        if (analysis_.of(id).state != NodeState::Valid || node.hasBody() || registry.find(node)->isPort ||
            node.is(own::input))
            fixUnmentioned(node, nullptr);
        else if (!node.is("Constant")) // Its value is narrowed as a weight is.
            addRuleOf(node);
    }
}

std::size_t ChannelGraph::indexOfAxis(const ChannelAxis& name, const Shape& shape) {
    const auto [entry, isNew] = indices_.try_emplace(name, axes_.size());
    if (isNew)
        axes_.push_back({name, std::max<std::int64_t>(shape[name.axis].size(), 0)});
    return entry->second;
}

void ChannelGraph::addRuleOf(const Node& node) {
    NodeContext context = contextOf(flat_, registry_, analysis_, node.id);
    std::vector<TensorType> outputs;
    for (const ValueFacts& output : analysis_.of(node.id).outputs)
        outputs.push_back(output.type);
    context.setOutputTypes(outputs);
    const ChannelLinks rule(context);
    const auto indexOfRange = [&](const ChannelRange& range) {
        return indexOfAxis(axisAt(node, range),
                           range.isOutput ? outputs[range.port].shape : context.shape(range.port));
    };
    std::map<std::size_t, std::size_t> choiceOf;
    for (const auto& [one, other, isFactor] : rule.links()) {
        Link link{{indexOfRange(one), indexOfRange(other)}, {one, other}, node.id};
        if (isFactor) {
            const std::size_t choice = choiceOf.try_emplace(link.axes[0], choices_.size()).first->second;
            choices_.resize(std::max(choices_.size(), choice + 1));
            choices_[choice].push_back(links_.size());
            link.choice = choice;
        }
        for (const int side : {0, 1})
            axes_[link.axes[side]].links.emplace_back(links_.size(), side);
        links_.push_back(link);
    }
    for (const ChannelLinks::StatedCount& stated : rule.statedCounts())
        statedCounts_.push_back({stated, node.id, axisAt(node, stated.counted)});
    if (const auto& projection = rule.projection())
        layers_[node.id] = {node.id,
                            *projection,
                            {node.source(0), projection->inputAxis},
                            {Value{node.id, 0}, projection->outputAxis},
                            {node.source(1), projection->hasInputsFirst ? 0 : 1}};
    fixUnmentioned(node, &rule);
}

void ChannelGraph::fixUnmentioned(const Node& node, const ChannelLinks* rule) {
    const auto fix = [&](bool isOutput, int port, const Shape& shape) {
        for (int axis = 0; axis < std::ssize(shape); ++axis) {
            Axis& entry = axes_[indexOfAxis(axisAt(node, {isOutput, port, axis}), shape)];
            if (!entry.fixedBy && !(rule && rule->mentions(isOutput, port, axis)))
                entry.fixedBy = node.id;
        }
    };
    for (int port = 0; port < node.inputCount(); ++port) {
        if (const Tensor* weight = flat_.boundTensor(node, port))
            fix(false, port, weight->type().shape);
        else if (const ValueFacts* facts = node.wire(port) ? analysis_.factsOf(*node.wire(port)) : nullptr)
            fix(false, port, facts->type.shape);
    }
    for (int port = 0; const ValueFacts& output : analysis_.of(node.id).outputs)
        fix(true, port++, output.type.shape);
}

Coupling ChannelGraph::couplingOf(NodeId layer) const {
    constexpr std::size_t mostFactors = 3; // Queries, keys and values in one product have three.
    const std::string& name = flat_.node(layer).name;
    if (!analysis_.of(layer).canRun())
        fail("{} cannot be narrowed while it or a node before it has an error", name);
    if (!layers_.contains(layer))
        fail("{} is no convolution, linear layer or product with a matrix of floats, so it has no channels "
             "of its own",
             name);
    std::optional<NodeId> blocker;
    for (std::size_t factor = 0; factor < mostFactors; ++factor) {
        Walk walk(*this, factor);
        if (Coupling coupling = walk.from(layers_.at(layer)); coupling.units > 1)
            return coupling;
        blocker = blocker ? blocker : walk.blocker();
    }
    if (!blocker)
        fail("{} cannot be narrowed, because its channels can only go all together", name);
    const Node& node = flat_.node(*blocker);
    fail("{} cannot be narrowed, because its channels are coupled to {}{}", name, node.name,
         node.is(own::output)  ? ", an output of the model"
         : node.is(own::input) ? ", an input of the model"
                               : std::format(", a {} that needs them all", node.op));
}

std::vector<Coupling> ChannelGraph::couplings() const {
    std::vector<Coupling> found;
    for (const NodeId id : analysis_.order) {
        const auto layer = layers_.find(id);
        if (layer == layers_.end() || !flat_.node(id).boundWeight(1) ||
            std::ranges::any_of(
                found, [&](const Coupling& known) { return known.unitAt.contains(layer->second.output); }))
            continue;
        try {
            found.push_back(couplingOf(id));
        } catch (const Error&) {
            continue; // Such as the last layer.
        }
    }
    return found;
}

} // namespace ty
