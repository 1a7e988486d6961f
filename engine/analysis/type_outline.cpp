#include "engine/analysis/type_outline.h"

#include "engine/analysis/body_analysis.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"

#include <algorithm>

namespace ty {
namespace {

constexpr int trialCount = 2;
constexpr std::int64_t maxGuessedSetting = 2 * maxRank;

TensorType withoutSizes(TensorType type) {
    if (!type.isTable() && !type.isNone())
        std::ranges::fill(type.shape, Dim());
    for (TensorType& entry : type.entries)
        entry = withoutSizes(entry);
    return type;
}

/// A trial size that most networks accept. Batch, channel and spatial axes get different sizes.
std::int64_t trialSize(std::size_t axis, std::size_t rank, std::int64_t trial) {
    if (axis == 0)
        return 2 + trial;
    if (rank < 4)
        return 20 + 8 * trial;
    return axis == 1 ? 3 : 224 + 32 * (trial + static_cast<std::int64_t>(axis) - 2);
}

/// Gives the Inputs' open sizes concrete trial values. Returns whether any size was open.
bool closeSizesForTrial(Graph& graph, int trial, std::map<std::string, std::int64_t>& sizes) {
    const Graph open = graph;
    for (const Node* input : open.nodesOf(own::input)) {
        graph.update(input->id, [&](Node& node) {
            if (const auto* entries = attributeOf<std::int64_t>(node, "entries"); entries && *entries < 0)
                node.attributes["entries"] = std::int64_t{2 + trial};
            if (!attributeOf<Shape>(node, "shape"))
                return;
            auto& shape = std::get<Shape>(node.attributes["shape"]);
            for (std::size_t axis = 0; axis < shape.size(); ++axis) {
                const std::int64_t size = trialSize(axis, shape.size(), trial);
                if (shape[axis].isSymbol())
                    shape[axis] = sizes.emplace(shape[axis].symbol(), size).first->second;
                else if (!shape[axis].isKnown())
                    shape[axis] = size;
            }
        });
    }
    return graph != open;
}

std::optional<TensorType> typeOnPort(const Graph& graph, const Analysis& analysis, const Node& node,
                                     int port) {
    if (const Tensor* bound = graph.boundTensor(node, port))
        return bound->type();
    const ValueFacts* facts = node.wire(port) ? analysis.factsOf(*node.wire(port)) : nullptr;
    return facts ? std::optional(facts->type) : std::nullopt;
}

/// Guesses a Loop's output types from its first iteration. Empty if one of them is unknown.
std::vector<TensorType> guessLoopTypes(const Graph& graph, const Analysis& analysis, const Node& loop) {
    std::vector<TensorType> types;
    for (int port = 0; port < loop.outputCount(); ++port) {
        std::optional<TensorType> type =
            typeOnPort(graph, analysis, *bodyOutputOf(graph, {loop.id, port}), 0);
        const bool isCarried = port < carriedCount(loop);
        if (!type && isCarried)
            type = typeOnPort(graph, analysis, loop, firstCarriedPort + port);
        if (!type)
            return {};
        if (!isCarried)
            type->shape.emplace_back();
        types.push_back(*type);
    }
    return types;
}

/// Runs the shape rule with ones in place of the settings that a run computes. If that fails, as it can for
/// axes or positions, it tries zeros.
std::vector<TensorType> guessTypesBySettings(const NodeContext& context) {
    const Node& node = context.node();
    for (const double standIn : {1.0, 0.0}) {
        std::vector<std::optional<ValueFacts>> inputs(node.inputs.size());
        bool standsIn = false;
        for (int port = 0; port < node.inputCount(); ++port) {
            if (!node.hasInput(port))
                continue;
            if (!context.has(port))
                return {};
            const TensorType& type = context.type(port);
            const PortKind kind = kindOfPort(node, context.definition(), port);
            if (const Tensor* constant = context.constant(port)) {
                inputs[port] = {type, *constant};
            } else if (kind != PortKind::Setting && kind != PortKind::Position) {
                inputs[port] = {withoutSizes(type)};
            } else if (isNumber(type.element) && isConcrete(type) &&
                       product(type.shape).size() <= maxGuessedSetting) {
                inputs[port] = {type, Tensor::generate(type.element, toExtents(type.shape),
                                                       [&](std::int64_t) { return standIn; })};
                standsIn = true;
            } else {
                return {};
            }
        }
        const NodeContext guessed(node, context.definition(), std::move(inputs));
        try {
            const auto& dependsOnRun = context.definition().dependsOnRun;
            return standsIn && !(dependsOnRun && dependsOnRun(guessed)) ? guessed.outputTypes()
                                                                        : std::vector<TensorType>();
        } catch (const Error&) {
            continue;
        }
    }
    return {};
}

std::vector<TensorType> guessTypes(const Graph& graph, const Registry& registry, const Analysis& analysis,
                                   const Node& node) {
    if (node.is(own::loop))
        return guessLoopTypes(graph, analysis, node);
    if (node.is(own::merge)) {
        for (int port = node.inputCount() - 1; port >= 0; --port) {
            const std::optional<TensorType> type = typeOnPort(graph, analysis, node, port);
            if (type && !type->isNone())
                return {*type, {ElementType::I64}};
        }
    }
    if (crossesBoundary(node) || node.is(own::merge))
        return {};
    return guessTypesBySettings(contextOf(graph, registry, analysis, node.id));
}

Analysis analyzeWithGuesses(const Graph& graph, const Registry& registry) {
    Analysis analysis;
    for (const NodeId id : topologicalOrder(graph)) {
        analyzeNode(graph, registry, id, analysis);
        NodeFacts& facts = analysis.nodes.at(id);
        if (facts.state != NodeState::Deferred)
            continue;
        for (const TensorType& type : guessTypes(graph, registry, analysis, graph.node(id))) {
            facts.outputs.push_back({withoutSizes(type)});
            facts.state = NodeState::Valid;
        }
    }
    return analysis;
}

} // namespace

TypeOutline::TypeOutline(const Graph& graph, const Registry& registry)
    : analysis_(analyze(graph, registry)), open_(analyzeWithGuesses(graph, registry)) {
    for (int trial = 0; trial < trialCount; ++trial) {
        Graph closed = graph;
        std::map<std::string, std::int64_t> sizes;
        if (closeSizesForTrial(closed, trial, sizes))
            trials_.push_back({analyzeWithGuesses(closed, registry), std::move(sizes)});
    }
    for (const NodeId id : analysis_.order) {
        const Node& node = graph.node(id);
        if (node.is(own::input) || crossesBoundary(node))
            followInputs_.insert(id);
        std::set<int> ranks;
        for (const int port : node.wiredPorts()) {
            const Value source = *node.wire(port);
            if (port == gatePort)
                continue;
            if (followInputs_.contains(source.node))
                followInputs_.insert(id);
            if (const TensorType* type = node.is(own::merge) ? firstTypeOf(source) : nullptr)
                ranks.insert(type->rank());
            if (ranks.size() > 1 || mixedRanks_.contains(source.node))
                mixedRanks_.insert(id);
        }
        if (node.is(own::loop) && analysis_.of(id).state != NodeState::Valid)
            std::ranges::copy(graph.descendantsOf(id),
                              std::inserter(inChangingLoops_, inChangingLoops_.end()));
    }
}

const TensorType* TypeOutline::exact(Value value) const {
    const bool isSettled = analysis_.nodes.contains(value.node) && !inChangingLoops_.contains(value.node);
    const ValueFacts* facts = isSettled ? analysis_.factsOf(value) : nullptr;
    return facts ? &facts->type : nullptr;
}

const TensorType* TypeOutline::firstTypeOf(Value value) const {
    if (!analysis_.nodes.contains(value.node))
        return nullptr;
    const ValueFacts* facts = open_.factsOf(value);
    for (const Trial& trial : trials_)
        facts = facts ? facts : trial.analysis.factsOf(value);
    return facts ? &facts->type : nullptr;
}

std::optional<TensorType> TypeOutline::find(Value value) const {
    if (const TensorType* type = exact(value))
        return *type;
    const TensorType* type = firstTypeOf(value);
    return type ? std::optional(withoutSizes(*type)) : std::nullopt;
}

std::optional<TensorType> TypeOutline::likely(Value value) const {
    std::optional<TensorType> type = find(value);
    if (!type || type->isTable() || trials_.empty() || inChangingLoops_.contains(value.node))
        return type;
    const auto holdsInAll = [&](int axis, const auto& sizeIn) {
        return std::ranges::all_of(trials_, [&](const Trial& trial) {
            const ValueFacts* facts = trial.analysis.factsOf(value);
            return facts && facts->type.rank() == type->rank() && facts->type.shape[axis] == sizeIn(trial);
        });
    };
    const ValueFacts* first = trials_[0].analysis.factsOf(value);
    for (int axis = 0; first && axis < std::min(type->rank(), first->type.rank()); ++axis) {
        Dim& dim = type->shape[axis];
        if (dim == Dim() && holdsInAll(axis, [&](const Trial&) { return first->type.shape[axis]; }))
            dim = first->type.shape[axis];
        for (const std::string& symbol : trials_[0].sizes | std::views::keys) {
            if (dim == Dim() &&
                holdsInAll(axis, [&](const Trial& trial) { return Dim(trial.sizes.at(symbol)); }))
                dim = Dim::named(symbol);
        }
    }
    return type;
}

bool TypeOutline::refutes(Value value, int axis, std::int64_t size) const {
    return analysis_.nodes.contains(value.node) && std::ranges::any_of(trials_, [&](const Trial& trial) {
               const ValueFacts* facts = trial.analysis.factsOf(value);
               return facts && axis < facts->type.rank() && facts->type.shape[axis].conflictsWith(size);
           });
}

const Tensor* TypeOutline::constant(Value value) const {
    const bool isFixed = analysis_.nodes.contains(value.node) && !followInputs_.contains(value.node);
    const ValueFacts* facts = isFixed ? analysis_.factsOf(value) : nullptr;
    return facts && facts->constant ? &*facts->constant : nullptr;
}

} // namespace ty
