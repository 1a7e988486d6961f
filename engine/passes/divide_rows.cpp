// Before: no, yes = Switch(x, p); y = Merge(no, Add(yes, outer))
// After:  a, b = RouteRows(p); y = JoinRows(TakeRows(x, a), a, Add(TakeRows(x, b), TakeRows(outer, b)), b)

#include "engine/analysis/control_flow.h"
#include "engine/analysis/row_joins.h"
#include "engine/ir/routing.h"
#include "engine/ir/topology.h"
#include "engine/passes/specialise.h"

#include <algorithm>

namespace ty {
namespace {

class RowLowering {
public:
    RowLowering(Graph& graph, const Registry& registry, const Analysis& analysis, bool keepsEveryValue)
        : graph_(graph),
          original_(graph),
          registry_(registry),
          analysis_(analysis),
          keepsEveryValue_(keepsEveryValue) {}

    std::map<Value, Value> run() && {
        for (const NodeId id : analysis_.order) {
            const Node& node = original_.node(id);
            if (dividesRows(node, analysis_))
                lowerSwitch(node);
            else if (joinsRows(node, analysis_))
                lowerMerge(node);
            else
                lowerReader(node);
        }
        return std::move(moved_);
    }

private:
    /// A RouteRows, with the predicate that it reads.
    struct Route {
        NodeId node{};
        Source predicate;
    };

    Source now(const Source& source) const {
        const auto* value = std::get_if<Value>(&source);
        return value && moved_.contains(*value) ? moved_.at(*value) : source;
    }

    bool isWanted(Value value) const {
        return keepsEveryValue_ || std::ranges::any_of(readers_.of(value), [](InputRef reader) {
                   return reader.port != gatePort;
               });
    }

    /// A RouteRows keeps its Switch's ports, so a gate on one of those needs no rows to be copied.
    std::optional<Value> gateOf(const Node& node) const {
        if (!node.gate || dividesRows(original_.node(node.gate->node), analysis_))
            return node.gate;
        // Both outputs of a Merge are live together, and its index may not be computed.
        return joinsRows(original_.node(node.gate->node), analysis_) ? Value{node.gate->node, 0} : node.gate;
    }

    Value add(const Node& origin, std::string_view op, std::vector<Source> inputs,
              Attributes attributes = {}) {
        return addHelper(graph_, origin, registry_.get(op), std::move(inputs), std::move(attributes));
    }

    Value addGated(const Node& origin, std::string_view op, std::vector<Source> inputs, Attributes attributes,
                   std::optional<Value> gate) {
        const Value added = add(origin, op, std::move(inputs), std::move(attributes));
        graph_.update(added.node, [&](Node& node) { node.gate = gate; });
        return added;
    }

    void becomeRoute(NodeId id, const Condition& condition, const Guard& within, std::vector<Source> inputs) {
        Shape counts;
        for (int port = 0; port < condition.portCount; ++port) {
            Guard reached = within;
            reached.insert(condition.forPort(port));
            counts.push_back(divider_.countOf(reached));
        }
        graph_.update(id, [&](Node& node) {
            node.op = own::routeRows.type;
            node.standsFor = node.origins();
            node.attributes = {{"counts", counts}};
            if (condition.kind != Condition::Kind::Truth)
                node.attributes["ports"] = std::int64_t{condition.portCount};
            node.inputs = std::move(inputs);
            node.outputs.resize(counts.size());
        });
    }

    /// The route of a predicate among the rows that meet `within`.
    Route routeOf(const Condition& condition, const Guard& within) {
        const std::tuple key(condition.value, condition.portCount, within);
        if (const auto known = routes_.find(key); known != routes_.end())
            return known->second;
        const Source predicate = dividedLikePredicate(predicateOf(original_, condition), condition, within);
        const NodeId id = add(original_.node(switches_.at(condition.value)), "RouteRows", {}).node;
        becomeRoute(id, condition, within, {predicate, predicate});
        return routes_[key] = {id, predicate};
    }

    Source take(const Source& source, const Route& route, int port, RowAxes axes) {
        const Value list{route.node, port};
        const auto [entry, isNew] = taken_.try_emplace({source, list, axes});
        if (isNew)
            entry->second = add(Node(graph_.node(route.node)), "TakeRows", {source, list, route.predicate},
                                {{"first", std::int64_t{axes.first}}, {"axes", std::int64_t{axes.count}}});
        return entry->second;
    }

    Source take(Source source, const std::vector<Division>& steps) {
        for (const auto& [condition, within, axes] : steps)
            source = take(source, routeOf(condition, within), condition.port, axes);
        return source;
    }

    Source dividedLikePredicate(const Source& source, const Condition& condition, const Guard& within) {
        return take(now(source), divider_.predicateWithin(condition, within).steps);
    }

    void lowerSwitch(const Node& node) {
        const Guard& guard = analysis_.of(node.id).guard;
        const Guard within = rowConditionsOf(guard);
        const Condition condition = *analysis_.guardOf({node.id, 0}).find(switchCondition(node, 0));
        switches_.try_emplace(condition.value, node.id);
        const Route route{node.id, dividedLikePredicate(node.source(predicatePort), condition, within)};
        std::vector<Source> inputs{now(node.source(0)), route.predicate};
        if (node.hasInput(switchWeightsPort))
            inputs.push_back(now(node.source(switchWeightsPort)));
        becomeRoute(node.id, condition, within, std::move(inputs));
        graph_.update(node.id, [&](Node& routing) { routing.gate = gateOf(node); });

        // Other values may use this route only if it runs whenever its predicate has these rows.
        Guard least = guardOfSource(analysis_, node.source(predicatePort));
        least.insert(within.begin(), within.end());
        if (implies(least, guard) || condition.value.node == node.id)
            routes_.try_emplace({condition.value, condition.portCount, within}, route);
        for (int port = 0; port < node.outputCount(); ++port) {
            if (isWanted({node.id, port}))
                moved_[{node.id, port}] = rowsOfPort(node, route, condition.forPort(port), within);
        }
    }

    Value rowsOfPort(const Node& node, const Route& route, const Condition& condition, const Guard& within) {
        Source rows = now(node.source(0));
        std::optional<RowAxes> own;
        if (!typeOfSource(original_, analysis_, node.source(0))) {
            if (divider_.conditionsOf(node.source(0)).size() != within.size())
                throw NodeError(node.id, node.name +
                                             ": only a run tells the shape of its data, which must then "
                                             "come from the same branch as its predicate");
            own = {0, divider_.rowAxesWithin(condition, within)};
        } else {
            // Dividing by the outer conditions first lets the ports share that work.
            rows = take(rows, divider_.divide(node.source(0), within, RowDivider::Match::Possible).steps);
            own = divider_.lastDivisionOf(node.source(0), condition, within);
        }
        return own ? std::get<Value>(take(rows, route, condition.port, *own))
                   : addGated(node, "Identity", {rows}, {}, Value{node.id, condition.port});
    }

    void lowerReader(const Node& node) {
        const NodeFacts& facts = analysis_.of(node.id);
        const Guard conditions = rowConditionsOf(facts.guard);
        std::vector<Source> inputs;
        std::ranges::transform(node.inputs, std::back_inserter(inputs),
                               [this](const Source& one) { return now(one); });
        for (const auto& [port, addedAxes] : facts.dividedPorts)
            inputs[port] = take(
                inputs[port],
                divider_.divide(node.source(port), conditions, RowDivider::Match::Possible, addedAxes).steps);
        if (inputs != node.inputs || gateOf(node) != node.gate)
            graph_.update(node.id, [&](Node& reader) {
                reader.inputs = std::move(inputs);
                reader.gate = gateOf(node);
            });
        if (registry_.traitsOf(node).averagesRows)
            weighByRows(node, conditions);
    }

    /// The mean over a batch is then what its samples give one by one, with nothing for those that went
    /// elsewhere.
    void weighByRows(const Node& node, const Guard& conditions) {
        Guard within;
        for (const Condition& condition : divider_.conditionsBetween({}, conditions)) {
            const Route route = routeOf(condition, within);
            moved_[{node.id, 0}] =
                add(node, "ScaleByRowShare",
                    {now(Value{node.id, 0}), Value{route.node, condition.port}, route.predicate},
                    {{"axes", std::int64_t{divider_.rowAxesWithin(condition, within)}}});
            within.insert(condition);
        }
    }

    void lowerMerge(const Node& merge) {
        const RowJoin join = rowJoinOf(original_, analysis_, merge);
        const NodeId last = std::get<Value>(joined(merge, join, false)).node;
        Node result = graph_.node(last);
        graph_.removeUnread(last);
        result.id = merge.id;
        result.name = merge.name;

        result.gate = gateOf(merge);
        graph_.put(std::move(result));
        if (isWanted({merge.id, 1}))
            moved_[{merge.id, 1}] =
                addGated(merge, "Identity", {joined(merge, join, true)}, {}, Value{merge.id, 0});
    }

    /// Joins the inputs' values, or else their indices.
    Source joined(const Node& merge, const RowJoin& join, bool givesIndex) {
        std::vector<Source> alternatives;
        for (const int port : join.whole) {
            const Source input = now(merge.source(port));
            const auto* wire = std::get_if<Value>(&input);
            const Tensor index = Tensor::fromValues(ElementType::I64, {}, {static_cast<double>(port)});
            alternatives.push_back(!givesIndex ? input
                                               : addGated(merge, "Constant", {}, {{"value", index}},
                                                          wire ? std::optional(*wire) : std::nullopt));
        }
        if (!join.parts.empty())
            alternatives.emplace_back(joinedParts(merge, join, givesIndex));
        if (alternatives.size() == 1)
            return alternatives[0];
        const Value chosen = add(merge, "Merge", std::move(alternatives));
        graph_.update(chosen.node, [](Node& node) { node.outputs.resize(2); });
        return chosen;
    }

    Value joinedParts(const Node& merge, const RowJoin& join, bool givesIndex) {
        const Condition& first = join.parts[0].condition;
        const bool sums = !givesIndex && first.kind == Condition::Kind::Weighted;
        std::vector<Source> inputs;
        for (const RowJoin& part : join.parts) {
            const Route route = routeOf(part.condition, join.within);
            const Source values = joined(merge, part, givesIndex);
            inputs.insert(inputs.end(), {sums ? weighted(merge, values, part, join.within) : values,
                                         Value{route.node, part.condition.port}, route.predicate});
        }
        return add(merge, "JoinRows", std::move(inputs),
                   {{"axes", std::int64_t{divider_.rowAxesWithin(first, join.within)}},
                    {"sums", std::int64_t{sums}}});
    }

    /// An ordinary product, so that the weights get their gradient and the branch's last layer can fuse it.
    Source weighted(const Node& merge, const Source& values, const RowJoin& part, const Guard& within) {
        const Condition& condition = part.condition;
        const Source all = original_.node(condition.value.node).source(switchWeightsPort);
        const Source reached = take(now(all), divider_.divideChoices(all, condition, within).steps);
        const Source own = take(reached, routeOf(condition, within), condition.port,
                                {0, divider_.rowAxesWithin(condition, within) + 1});
        const std::optional<TensorType> type = typeOfJoin(original_, analysis_, merge, part);
        Integers column(std::max(type ? type->rank() : 1, 1), 1);
        column[0] = -1;
        const Value shaped = add(merge, "Reshape", {own});
        graph_.bind({shaped.node, 1}, graph_.node(shaped.node).name + ".shape",
                    {Tensor::fromIntegers(column)});
        return add(merge, "Mul", {values, shaped});
    }

    Graph& graph_;
    const Graph original_;
    const Registry& registry_;
    const Analysis& analysis_;
    bool keepsEveryValue_;
    const Readers readers_{original_};
    RowDivider divider_{original_, analysis_};
    std::map<Value, Value> moved_;
    std::map<Value, NodeId> switches_; ///< The first Switch on each predicate.
    std::map<std::tuple<Value, int, Guard>, Route> routes_;
    std::map<std::tuple<Source, Value, RowAxes>, Value> taken_;
};

} // namespace

std::map<Value, Value> divideRows(Graph& graph, const Registry& registry, bool keepsEveryValue) {
    if (graph.nodesOf(own::switchNode).empty())
        return {};
    const Analysis analysis = analyze(graph, registry);
    if (std::ranges::none_of(graph.nodes(), [&](const Node& node) { return dividesRows(node, analysis); }))
        return {};
    requireNoErrors(graph, analysis);
    return RowLowering(graph, registry, analysis, keepsEveryValue).run();
}

} // namespace ty
