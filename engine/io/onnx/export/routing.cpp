// A port's rows are listed by NonZero and taken by Gather. Its branch hangs on a Switch that tests whether
// there are any, and so becomes an If. A Merge joins what the Ifs give, and ScatterND puts the rows in their
// places.

#include "engine/io/onnx/export/routing.h"

#include "engine/analysis/control_flow.h"
#include "engine/analysis/rows.h"
#include "engine/ir/routing.h"
#include "engine/ir/topology.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/control/interface.h"
#include "engine/passes/specialise.h"

#include <algorithm>

namespace ty {
namespace {

/// A size without a name would hide that a predicate has a value for each sample. An imported If's condition
/// is one value whatever its shape says.
void nameOpenSizes(Graph& graph) {
    const std::vector<const Node*> merges = graph.nodesOf(own::merge);
    if (std::ranges::any_of(merges, [](const Node* merge) { return isImported(*merge); }))
        return;
    const Graph before = graph;
    for (const Node* input : before.nodesOf(own::input)) {
        const auto* stated = attributeOf<Shape>(*input, "shape");
        if (!stated || isExact(*stated) || input->attributes.contains("entries"))
            continue;
        TensorType type{ops::statedElement(*input), *stated};
        for (std::size_t axis = 0; axis < type.shape.size(); ++axis)
            type.shape[axis] =
                type.shape[axis].isExact()
                    ? type.shape[axis]
                    : Dim::named(axis == 0 ? "batch" : std::format("{}:{}", input->name, axis));
        graph.update(input->id, [&](Node& node) { node.fixedType = type; });
    }
}

class RoutingWriter {
public:
    explicit RoutingWriter(ExportDraft& draft)
        : draft_(draft), lowered_(draft.graph), types_(analyze(lowered_, *draft.registry)) {}

    void run() && {
        std::set<NodeId> replaced;
        for (const NodeId id : types_.order) {
            rewire(id);
            node_ = graph_.node(id);
            if (node_.is(own::routeRows) || (node_.is(own::switchNode) && choosesByIndex(node_))) {
                node_.is(own::routeRows) ? listRows() : splitByIndex(node_.source(0), 0, node_.outputCount());
                replaced.insert(id);
                continue;
            }
            if (node_.is(own::takeRows))
                takeRows();
            else if (node_.is(own::joinRows))
                joinRows();
            assignGuards(graph_, graph_.node(id), guards_, guards_.nodes[id]);
        }
        graph_.remove(replaced);
    }

private:
    void rewire(NodeId id) {
        for (const int port : graph_.node(id).wiredPorts()) {
            if (const auto found = moved_.find(*graph_.node(id).wire(port)); found != moved_.end())
                graph_.connect({id, port}, found->second);
        }
    }

    const TensorType& typeAt(int port) const {
        const TensorType* type = typeOfSource(lowered_, types_, lowered_.node(node_.id).source(port));
        if (!type)
            throw NodeError(node_.origins().front(),
                            node_.name + ": ONNX can route rows only if their rank is known before a run");
        return *type;
    }

    Value add(OperatorName op, std::vector<Source> inputs, Attributes attributes = {},
              const Source& gate = {}) {
        const Value added = draft_.add(node_, std::string(op.type), std::move(inputs), std::move(attributes));
        graph_.update(added.node, [&](Node& node) {
            node.domain = op.domain;
            node.outputs.resize(op.domain == ownDomain ? 2 : 1);
            if (std::holds_alternative<Value>(gate))
                node.setInput(gatePort, gate);
        });
        assignGuards(graph_, graph_.node(added.node), guards_, guards_.nodes[added.node]);
        return added;
    }

    Source list(const Integers& numbers) {
        return draft_.addWeight(node_, "sizes", Tensor::fromIntegers(numbers));
    }

    Source number(ElementType element, int value) {
        return draft_.addWeight(node_, "port", Tensor::fromValues(element, {}, {static_cast<double>(value)}));
    }

    Value concat(std::vector<Source> lists) {
        return add("Concat", std::move(lists), {{"axis", std::int64_t{0}}});
    }
    Value flattened(const Source& source) { return add("Reshape", {source, list({-1})}); }

    /// The sizes of an input's axes from `first` up to `end`.
    Source sizesOf(int port, int first, int end) {
        const Shape sizes(typeAt(port).shape.begin() + first, typeAt(port).shape.begin() + end);
        if (isConcrete(sizes))
            return list(toExtents(sizes));
        return add("Shape", {node_.source(port)},
                   {{"start", std::int64_t{first}}, {"end", std::int64_t{end}}});
    }

    /// Halving the range of ports keeps the Ifs shallow.
    void splitByIndex(const Source& data, int first, int end) {
        if (end - first == 1) {
            moved_[{node_.id, first}] = std::get<Value>(data);
            return;
        }
        const int middle = (first + end) / 2;
        const ElementType element = typeAt(predicatePort).element;
        const Value isLow = add("Less", {node_.source(predicatePort), number(element, middle)});
        const NodeId half = add(own::switchNode, {data, isLow}).node;
        splitByIndex(Value{half, 1}, first, middle);
        splitByIndex(Value{half, 0}, middle, end);
    }

    void listRows() {
        const ElementType element = typeAt(predicatePort).element;
        const Value choices = flattened(node_.source(predicatePort));
        for (int port = 0; port < node_.outputCount(); ++port) {
            const Value mask = element != ElementType::Bool ? add("Equal", {choices, number(element, port)})
                               : port == 0                  ? add("Not", {choices})
                                                            : choices;
            const Value rows = flattened(add("NonZero", {mask}, {}, node_.source(0)));
            const Value hasAny = add("Greater", {add("Size", {rows}), number(ElementType::I64, 0)});
            moved_[{node_.id, port}] = {add(own::switchNode, {rows, hasAny}).node, 1};
        }
    }

    void takeRows() {
        const auto first = static_cast<int>(integerOr(node_, "first", 0));
        const auto count = static_cast<int>(integerOr(node_, "axes", 1));
        const Shape& data = typeAt(0).shape;
        const Shape& space = typeAt(rowSpacePort).shape;
        const int rank = static_cast<int>(data.size());
        const int rowAxes = first + count;
        Source rows = node_.source(0);
        if (first > 0 || !isExact(space) || !std::equal(data.begin(), data.begin() + count, space.begin()))
            rows = add("Expand",
                       {rows, concat({sizesOf(rowSpacePort, 0, rowAxes), list(Integers(rank - count, 1))})});
        if (rowAxes > 1) {
            Integers stacked(rowAxes, 1);
            stacked[0] = -1;
            rows = add("Reshape", {rows, concat({list(stacked), sizesOf(0, count, rank)})});
        }
        Source positions = node_.source(rowListPort);
        if (const Dim choices = product(std::span(space).subspan(rowAxes)); choices != Dim(1))
            positions = add("Div", {positions, add("ReduceProd", {sizesOf(rowSpacePort, rowAxes,
                                                                          static_cast<int>(space.size()))})});
        draft_.replace(node_.id, "Gather", {rows, positions});
    }

    /// The value where `part` is live, and `fallback` in the other runs that reach the Merge.
    Value orElse(const Source& value, const Guard& part, const Guard& shared, const Tensor& fallback) {
        std::vector<Source> inputs{value};
        // Each test hangs on the one before, so that exactly one input is live.
        std::optional<Value> reached;
        for (const Condition& condition : part) {
            if (!condition.isOfSwitch() || shared.contains(condition))
                continue;
            const Source predicate = predicateOf(graph_, condition);
            const NodeId test = add(own::switchNode, {reached ? *reached : predicate, predicate}).node;
            inputs.emplace_back(add("Constant", {}, {{"value", fallback}}, Value{test, 1 - condition.port}));
            reached = {test, condition.port};
        }
        return add(own::merge, std::move(inputs));
    }

    /// Each part is flattened, so that an empty one needs no shape.
    void joinRows() {
        const auto rowAxes = static_cast<int>(integerOr(node_, "axes", 1));
        const ValueFacts* facts = types_.factsOf({node_.id, 0});
        const ElementType element = typeAt(0).element;
        std::vector<Guard> guards;
        for (int port = 0; port < node_.inputCount(); port += portsOfRowPart) {
            typeAt(port);
            guards.push_back(guardOfSource(guards_, node_.source(port)));
            guards.back().merge(guardOfSource(guards_, node_.source(port + rowListPort)));
        }
        const Guard shared = commonGuard(guards);
        if (!facts || !implies(shared, guardOfSource(guards_, node_.source(rowSpacePort))))
            throw NodeError(node_.origins().front(),
                            node_.name +
                                ": ONNX needs the predicates behind its inputs computed in one branch");
        const Shape row(facts->type.shape.begin() + rowAxes, facts->type.shape.end());

        std::vector<Source> values;
        std::vector<Source> positions;
        std::vector<Source> rowSizes;
        for (int port = 0; const Guard& guard : guards) {
            const int rank = typeAt(port).rank();
            const Source rows = node_.source(port + rowListPort);
            Source part = node_.source(port);
            if (isOneRow(typeAt(port).shape))
                part = add("Expand",
                           {part, concat({add("Shape", {rows}), list(Integers(std::max(rank - 1, 0), 1))})});
            const Value flat = add("Reshape", {part, list({-1})}, {}, rows);
            values.emplace_back(orElse(flat, guard, shared, blank(element, {0})));
            positions.emplace_back(
                orElse(add("Identity", {rows}, {}, flat), guard, shared, Tensor::fromIntegers({})));
            if (!isConcrete(row))
                rowSizes.emplace_back(orElse(
                    add("Identity", {sizesOf(port, rank - static_cast<int>(row.size()), rank)}, {}, flat),
                    guard, shared, Tensor::fromIntegers(Integers(row.size(), 0))));
            port += portsOfRowPart;
        }
        scatter(concat(values), concat(positions),
                isConcrete(row) ? list(toExtents(row)) : add("Max", rowSizes));
    }

    /// Each of a row's choices gets a place of its own, since ScatterND may add in any order.
    void scatter(Value values, Value positions, const Source& rowSizes) {
        const std::int64_t rowAxes = integerOr(node_, "axes", 1);
        const Shape& space = typeAt(rowSpacePort).shape;
        const int rank = static_cast<int>(space.size());
        const Value updates = add("Reshape", {values, concat({add("Shape", {positions}), rowSizes})});
        const Value places = concat({add("Shape", {flattened(node_.source(rowSpacePort))}), rowSizes});
        const Value empty =
            add("Expand", {draft_.addWeight(node_, "blank", blank(typeAt(0).element, {})), places});
        const Value all = add("ScatterND", {empty, add("Unsqueeze", {positions, list({1})}), updates});
        if (product(std::span(space).subspan(rowAxes)) == Dim(1))
            return draft_.replace(
                node_.id, "Reshape",
                {all, concat({sizesOf(rowSpacePort, 0, static_cast<int>(rowAxes)), rowSizes})});
        const Value byChoice = add("Reshape", {all, concat({sizesOf(rowSpacePort, 0, rank), rowSizes})});
        if (integerOr(node_, "sums", 0) != 0)
            draft_.replace(node_.id, "ReduceSum", {byChoice, list({rowAxes})},
                           {{"keepdims", std::int64_t{0}}});
        else
            draft_.replace(node_.id, "Gather", {byChoice, number(ElementType::I64, 0)}, {{"axis", rowAxes}});
    }

    static Tensor blank(ElementType element, const Extents& extents) {
        return element == ElementType::String
                   ? Tensor::fromStrings(extents, Texts(elementCount(extents)))
                   : Tensor::generate(element, extents, [](std::int64_t) { return 0; });
    }

    ExportDraft& draft_;
    Graph& graph_ = draft_.graph;
    const Graph lowered_;
    const Analysis types_; ///< Of `lowered_`.
    Analysis guards_;      ///< Of the nodes that have been rewritten or passed so far.
    std::map<Value, Value> moved_;
    Node node_; ///< The one being rewritten.
};

} // namespace

bool rewriteRouting(ExportDraft& draft) {
    if (draft.graph.nodesOf(own::switchNode).empty())
        return false;
    Graph graph = draft.graph;
    nameOpenSizes(graph);
    // The settings that size a layer's weights have been left out by now.
    for (const NodeId id : graph.nodeIds())
        graph.update(id, [](Node& node) { node.sizesParameters = false; });
    // An error would hide the predicate's shape, and the Switch would become an If on many values.
    const Analysis& stated = draft.outline->analysis();
    if (std::ranges::any_of(graph.nodesOf(own::switchNode), [&](const Node* node) {
            return stated.nodes.contains(node->id) && dividesRows(*node, stated);
        }))
        requireNoErrors(graph, analyze(graph, *draft.registry));
    divideRows(graph, *draft.registry, false);
    const auto needsRewriting = [](const Node& node) {
        return node.is(own::routeRows) || (node.is(own::switchNode) && choosesByIndex(node));
    };
    if (std::ranges::none_of(graph.nodes(), needsRewriting))
        return false;
    draft.graph = std::move(graph);
    RoutingWriter(draft).run();
    return true;
}

} // namespace ty
