#include "engine/analysis/row_inference.h"

#include "engine/analysis/control_flow.h"
#include "engine/ir/bodies.h"
#include "engine/ir/routing.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace ty {
namespace {

using Match = RowDivider::Match;
using InputFacts = std::vector<std::optional<ValueFacts>>;

InputFacts inputFactsOf(const Graph& graph, const Analysis& analysis, const Node& node) {
    InputFacts inputs(node.inputs.size());
    for (int port = 0; port < node.inputCount(); ++port) {
        if (const Tensor* tensor = graph.boundTensor(node, port))
            inputs[port] = ValueFacts{tensor->type(), *tensor};
        else if (const ValueFacts* facts = node.wire(port) ? analysis.factsOf(*node.wire(port)) : nullptr)
            inputs[port] = *facts;
    }
    return inputs;
}

/// A list of sizes may be as long as the batch by chance.
bool isListOfSizes(const ValueFacts& facts) {
    return isInteger(facts.type.element) && facts.type.rank() <= 1 &&
           (facts.constant || !facts.elements.empty());
}

/// Whether a value is made of samples, where no shape rule says so. A weight may match the batch by chance.
bool holdsSamples(const RowDivider& divider, const Analysis& analysis, Value value) {
    return divider.hasOwnRows(value) ||
           (analysis.of(value.node).dependsOnInputs && !isListOfSizes(*analysis.factsOf(value)));
}

/// Chooses which of a node's inputs to divide. Shapes alone cannot tell: at batch 256, a 256×10 matrix may be
/// samples or a layer's weights. So the shape rule is tried with a number of rows that no other axis has.
class PortChooser {
public:
    PortChooser(const Graph& graph, const Operator& definition, const Analysis& analysis, const Node& node)
        : graph_(graph),
          definition_(definition),
          analysis_(analysis),
          node_(node),
          conditions_(rowConditionsOf(analysis.of(node.id).guard)),
          inputs_(inputFactsOf(graph, analysis, node)) {}

    std::map<int, int> run() && {
        for (int port = 0; port < node_.inputCount(); ++port) {
            if (comesFromOutside(port))
                consider(port);
        }
        const bool isAnchored =
            readsAny([this](int port) { return divider_.hasOwnRows(node_.source(port)); });
        // A node that only its gate puts in the branch has no rows yet to compare the others with.
        if (const auto first = std::ranges::find_if(doubtful_, [&](int port) { return isSamples(port); });
            !isAnchored && first != doubtful_.end()) {
            chosen_[*first] = 0;
            doubtful_.erase(first);
        }
        const std::optional<unsigned> best = isAnchored || !chosen_.empty() ? bestByShapeRule() : 0;
        for (std::size_t index = 0; index < doubtful_.size(); ++index) {
            if (best ? isIn(*best, index) : isSamples(doubtful_[index]))
                chosen_[doubtful_[index]] = 0;
        }
        return std::move(chosen_);
    }

private:
    static constexpr std::size_t mostTriedApart = 6;
    static constexpr std::int64_t trialRows = 10'007;
    static constexpr std::int64_t trialSize = 32;

    /// Past the first few, the inputs of a long Concat are divided together or not at all.
    static bool isIn(unsigned choice, std::size_t index) {
        return (choice >> std::min(index, mostTriedApart - 1) & 1U) != 0;
    }

    bool isSamples(int port) const { return holdsSamples(divider_, analysis_, *node_.wire(port)); }

    bool comesFromOutside(int port) const {
        const PortKind kind = node_.hasBody() ? PortKind::Data : kindOfPort(node_, definition_, port);
        return node_.hasInput(port) && kind != PortKind::Setting && kind != PortKind::Predicate &&
               divider_.conditionsOf(node_.source(port)).size() < conditions_.size();
    }

    void consider(int port) {
        const Value* wire = node_.wire(port);
        if (!inputs_[port]) {
            if (wire && analysis_.of(wire->node).dependsOnInputs)
                failAt(
                    port,
                    "only a run tells the shape of {}, so it is unknown whether it has this branch's rows; "
                    "pass it through a Switch of its own",
                    graph_.node(wire->node).name);
        } else if (definition_.traits.isElementwise && analysis_.of(node_.id).state == NodeState::Valid &&
                   readsData(node_, definition_, port) &&
                   readsAny([this](int read) { return isSamples(read); })) {
            // Broadcasting lines axes up from the end, which settles where the rows are.
            const int added = widestRank() - rankOn(port);
            if (!divider_.divide(node_.source(port), conditions_, Match::Possible, added).steps.empty())
                chosen_[port] = added;
        } else if (wire && !divider_.divide(*wire, conditions_, Match::Equal).steps.empty()) {
            if (divider_.hasOwnRows(*wire))
                chosen_[port] = 0;
            else if (!isListOfSizes(inputs_[port].value_or(ValueFacts())))
                doubtful_.push_back(port);
        }
    }

    template <class IsWanted>
    bool readsAny(const IsWanted& isWanted) const {
        return std::ranges::any_of(std::views::iota(0, node_.inputCount()), [&](int port) {
            return node_.wire(port) && inputs_[port] && readsData(node_, definition_, port) && isWanted(port);
        });
    }

    int rankOn(int port) const {
        const std::optional<ValueFacts>& facts = inputs_[port];
        return facts ? facts->type.rank() : 0;
    }

    int widestRank() const {
        int rank = 0;
        for (int port = 0; port < node_.inputCount(); ++port) {
            if (readsData(node_, definition_, port))
                rank = std::max(rank, rankOn(port));
        }
        return rank;
    }

    /// Of the choices that the shape rule accepts, the one with the smallest results, since pairing each row
    /// with every sample makes them larger. Among equals it divides the fewest. Empty if none is accepted.
    std::optional<unsigned> bestByShapeRule() {
        if (doubtful_.empty() || node_.hasBody() || analysis_.of(node_.id).state != NodeState::Valid)
            return std::nullopt;
        std::optional<std::tuple<double, int, unsigned>> best;
        for (unsigned choice = 0; choice < 1U << std::min(doubtful_.size(), mostTriedApart); ++choice) {
            if (const std::optional<double> size = sizeOfResults(choice)) {
                const std::tuple rank(*size, std::popcount(choice), choice);
                best = std::min(best.value_or(rank), rank);
            }
        }
        return best ? std::optional(std::get<unsigned>(*best)) : std::nullopt;
    }

    std::optional<double> sizeOfResults(unsigned choice) {
        InputFacts inputs = inputs_;
        const auto divide = [&](int port) {
            inputs[port] = {divider_.divide(node_.source(port), conditions_, Match::Equal).type};
        };
        std::ranges::for_each(chosen_ | std::views::keys, divide);
        for (std::size_t index = 0; index < doubtful_.size(); ++index) {
            if (isIn(choice, index))
                divide(doubtful_[index]);
        }
        const NodeContext context =
            NodeContext(node_, definition_, std::move(inputs)).withTypes([&](TensorType type) {
                std::ranges::transform(type.shape, type.shape.begin(),
                                       [&](const Dim& dim) { return inTrial(dim); });
                return type;
            });
        try {
            if (waitsForRun(context))
                return std::nullopt;
            double size = 0;
            for (const TensorType& type : context.outputTypes())
                size += std::accumulate(type.shape.begin(), type.shape.end(), 1.0,
                                        [&](double all, const Dim& dim) {
                                            return all * static_cast<double>(inTrial(dim).size());
                                        });
            return size;
        } catch (const Error&) {
            return std::nullopt;
        }
    }

    Dim inTrial(const Dim& dim) const {
        SymbolValues values;
        for (const Dim& symbol : symbolsIn(dim))
            values.set(symbol, symbol == count_ ? trialRows : trialSize);
        return std::max<std::int64_t>(values.evaluate(dim).value_or(trialSize), 0);
    }

    const Graph& graph_;
    const Operator& definition_;
    const Analysis& analysis_;
    const Node& node_;
    const Guard conditions_;
    const InputFacts inputs_;
    RowDivider divider_{graph_, analysis_};
    const Dim count_ = divider_.countOf(conditions_);
    std::map<int, int> chosen_;
    std::vector<int> doubtful_; ///< The ports whose shapes allow both.
};

std::vector<int> axesWith(const Shape& shape, const Dim& symbol) {
    std::vector<int> axes;
    std::ranges::copy_if(std::views::iota(0, static_cast<int>(shape.size())), std::back_inserter(axes),
                         [&](int axis) { return symbolsIn(shape[axis]).contains(symbol); });
    return axes;
}

bool mixesRows(const NodeContext& context, const std::vector<ValueFacts>& outputs, const Dim& count) {
    const Node& node = context.node();
    const auto readsRows = [&](int port) {
        return context.has(port) && readsData(node, context.definition(), port) &&
               axesWith(context.shape(port), count).size() == 1;
    };
    if (outputs.empty() || std::ranges::none_of(std::views::iota(0, node.inputCount()), readsRows))
        return false;
    if (const auto& mixesAlong = context.traits().mixesAlong;
        mixesAlong && readsRows(0) && mixesAlong(context, axesWith(context.shape(0), count)[0]))
        return true;
    const TensorType& result = outputs[0].type;
    return !result.isTable() && isExact(result) && axesWith(result.shape, count).size() != 1;
}

} // namespace

std::map<int, int> chooseDividedPorts(const Graph& graph, const Registry& registry, const Analysis& analysis,
                                      const Node& node) {
    if (std::ranges::none_of(analysis.of(node.id).guard, &Condition::dividesRows) || node.joinsBranches() ||
        dividesRows(node, analysis))
        return {};
    return PortChooser(graph, *registry.find(node), analysis, node).run();
}

NodeContext dividedContextOf(const Graph& graph, const Registry& registry, const Analysis& analysis,
                             const Node& node) {
    const NodeFacts& facts = analysis.of(node.id);
    InputFacts inputs = inputFactsOf(graph, analysis, node);
    RowDivider divider(graph, analysis);
    for (const auto& [port, addedAxes] : facts.dividedPorts)
        inputs[port] = {
            divider.divide(node.source(port), rowConditionsOf(facts.guard), Match::Possible, addedAxes).type};
    return {node, *registry.find(node), std::move(inputs)};
}

NodeContext contextAtNominalRows(const Graph& graph, const Registry& registry, const Analysis& analysis,
                                 const Node& node) {
    RowDivider divider(graph, analysis);
    SymbolValues counts;
    Guard within;
    for (const Condition& condition :
         divider.conditionsBetween({}, rowConditionsOf(analysis.of(node.id).guard))) {
        const auto choices = counts.evaluate(product(divider.predicateWithin(condition, within).type.shape));
        const int ports = condition.kind == Condition::Kind::Weighted ? condition.portCount : 1;
        within.insert(condition);
        if (choices)
            counts.set(divider.countOf(within), (*choices + ports - 1) / ports);
    }
    return dividedContextOf(graph, registry, analysis, node).withTypes([&](TensorType type) {
        for (Dim& dim : type.shape)
            dim = counts.evaluate(dim).value_or(-1);
        return type;
    });
}

ValueFacts passedInto(const Graph& graph, const Analysis& analysis, Value value, const Guard& guard) {
    RowDivider divider(graph, analysis);
    const DividedValue divided = divider.divide(value, rowConditionsOf(guard), Match::Equal);
    return !divided.steps.empty() && holdsSamples(divider, analysis, value) ? ValueFacts{divided.type}
                                                                            : *analysis.factsOf(value);
}

void divideAcrossBoundary(const Graph& graph, const Registry& registry, const Node& node,
                          Analysis& analysis) {
    NodeFacts& facts = analysis.nodes.at(node.id);
    if (node.is(own::loop) && facts.canRun())
        facts.dividedPorts = chooseDividedPorts(graph, registry, analysis, node);
    if (!node.is(own::bodyInput) || facts.state != NodeState::Valid)
        return;
    const Node& parent = graph.node(node.parent);
    const int port = inputRefOf(graph, node).port;
    if (!parent.wire(port) || (parent.is(own::loop) && port < firstCarriedPort))
        return;
    // A Loop runs in the branch of all its inputs, and is analysed only after its body.
    Guard guard = facts.guard;
    for (const Value value : parent.is(own::loop) ? parent.wires() : std::vector<Value>())
        guard.merge(rowConditionsOf(analysis.guardOf(value)));
    if (const ValueFacts passed = passedInto(graph, analysis, *parent.wire(port), guard);
        passed.type != facts.outputs[0].type)
        facts.outputs = {passed};
}

void divideSwitchOutputs(const Graph& graph, const Analysis& analysis, const Node& node,
                         std::vector<ValueFacts>& outputs) {
    RowDivider divider(graph, analysis);
    const Guard within = rowConditionsOf(analysis.of(node.id).guard);
    const Condition condition = *analysis.guardOf({node.id, 0}).find(switchCondition(node, 0));
    const TensorType data = divider.divide(node.source(0), within, Match::Possible).type;
    const std::optional<RowAxes> axes = divider.lastDivisionOf(node.source(0), condition, within);
    if (!axes && node.wire(0) && holdsSamples(divider, analysis, *node.wire(0)) &&
        (data.isTable() || !isOneRow(data.shape)))
        failAt(predicatePort,
               "the predicate is {}, but the data is {}; give it one value, or one for each row of the data",
               toString(divider.predicateWithin(condition, within).type.shape), toString(data));
    for (int port = 0; port < node.outputCount(); ++port) {
        const Dim count = divider.countOf(rowConditionsOf(analysis.guardOf({node.id, port})));
        outputs[port] = {axes ? TensorType{data.element, shapeOfRows(data.shape, *axes, count)} : data};
    }
}

void warnOfMixedRows(const Graph& graph, const NodeContext& context, const std::vector<ValueFacts>& outputs,
                     Analysis& analysis) {
    const Node& node = context.node();
    const Guard conditions = rowConditionsOf(analysis.of(node.id).guard);
    if (conditions.empty() || context.traits().averagesRows)
        return;
    const auto warn = [&](std::string_view pattern, const Condition& condition) {
        const std::string& decider = deciderOf(graph, node.id, condition).name;
        analysis.diagnostics.push_back({Severity::Warning, node.id, std::nullopt,
                                        std::vformat(pattern, std::make_format_args(decider))});
    };
    const auto isRoutedInTraining = [&](const Condition& condition) {
        return !isFixedInTraining(deciderOf(graph, node.id, condition));
    };
    if (mixesRows(context, outputs, RowDivider(graph, analysis).countOf(conditions))) {
        warn("it mixes the rows that {} sends this way, so a sample's result depends on its batch; choose "
             "another axis, or move it out of the branch",
             *conditions.rbegin());
    } else if (const auto routed = context.traits().usesBatchStatistics
                                       ? std::ranges::find_if(conditions, isRoutedInTraining)
                                       : conditions.end();
               routed != conditions.end()) {
        warn("in training it takes its statistics from the rows that {} sends this way, which may be few; a "
             "Layer norm or a Group norm treats each row alone",
             *routed);
    }
}

} // namespace ty
