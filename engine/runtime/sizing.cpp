// The part of PlanBuilder that gives each node of a section its concrete types.

#include "engine/analysis/control_flow.h"
#include "engine/ir/portable_kernel.h"
#include "engine/ir/routing.h"
#include "engine/runtime/plan_builder.h"

#include <algorithm>

namespace ty {
namespace {

Tensor evaluateSizes(const NodeContext& context, const TensorType& type, SymbolValues& symbols) {
    return {type, [&](std::byte* data) {
                for (std::int64_t at = 0; const Dim& element : context.get<Shape>("elements")) {
                    const std::optional<std::int64_t> number = symbols.evaluate(element);
                    if (!number)
                        fail("{} is too large", toString(element));
                    if (type.element == ElementType::I64)
                        reinterpret_cast<std::int64_t*>(data)[at++] = *number;
                    else
                        storeElement(type.element, data, at++, static_cast<double>(*number));
                }
            }};
}

/// A Merge whose branches may differ in shape is bound after they have run, so its inputs are the live ones.
void requireOneShape(const Graph& graph, const NodeContext& merge) {
    std::optional<int> first;
    for (int port = 0; port < merge.node().inputCount(); ++port) {
        if (merge.has(port) && first && merge.type(port) != merge.type(*first))
            fail("{}", describeMergeConflict(sourceName(graph, merge.node(), *first),
                                             sourceName(graph, merge.node(), port)));
        if (merge.has(port) && !first)
            first = port;
    }
}

TensorType evaluated(TensorType type, SymbolValues& symbols) {
    for (Dim& dim : type.shape)
        dim = std::max<std::int64_t>(symbols.evaluate(dim).value_or(0), 0);
    for (TensorType& entry : type.entries)
        entry = evaluated(entry, symbols);
    return type;
}

/// The analysis divides the rows wherever it knows that the predicate has several values.
void requireOneChoice(const NodeContext& switchNode) {
    if (product(switchNode.shape(predicatePort)) != Dim(1))
        fail("its predicate is {}, but only the run told that shape, so it must be one value",
             toString(switchNode.shape(predicatePort)));
}

} // namespace

void PlanBuilder::importValues() {
    for (std::size_t index = 0;
         const auto& [crossing, needsData, decidesSizes, expected] : section_.imports) {
        BoundValue& value = values_[index++];
        const ValueRef given = context_.values_[crossing];
        if (!given && !expected)
            continue;
        const TensorType type = expected ? evaluated(*expected, symbols_) : *given.type;
        value.facts = {type, decidesSizes ? std::optional(given.toTensor()) : std::nullopt};
        value.slot = {
            type.element, toExtents(type.shape), nullptr,
            addBuffer(
                {.import = crossing, .writer = context_.writers_[crossing], .isLate = expected != nullptr}),
            type.entries};
        if (expected)
            plan_->lateImports.push_back(value.slot->buffer);
    }
}

const Tensor& PlanBuilder::weightAt(std::size_t index) const {
    const auto& weights = context_.ownWeights_.empty() ? program_.weights() : context_.ownWeights_;
    const std::optional<Tensor>& tensor = weights.at(index).tensor;
    if (!tensor)
        throw std::logic_error("a weight was needed after it was freed");
    return *tensor;
}

std::optional<NodeContext> PlanBuilder::contextOf(const ProgramNode& node) const {
    using enum ProgramOperand::Kind;
    if (node.gate.kind == Value && !values_[node.gate.index].facts)
        return std::nullopt;
    std::vector<std::optional<ValueFacts>> inputs(node.operands.size());
    std::size_t dead = 0;
    std::size_t live = 0;
    for (std::size_t port = 0; port < inputs.size(); ++port) {
        const auto [kind, index] = node.operands[port];
        if (kind == Weight)
            inputs[port] = {weightAt(index).type(), weightAt(index)};
        else if (kind == Value)
            inputs[port] = values_[index].facts;
        (inputs[port] ? live : dead) += kind == Absent ? 0 : 1;
    }
    const auto hasPart = [&](std::size_t port) {
        return port % portsOfRowPart == 0 && inputs[port] && inputs[port + rowListPort];
    };
    if (node.node->is(own::joinRows) &&
        std::ranges::none_of(std::views::iota(std::size_t{0}, inputs.size()), hasPart))
        return std::nullopt;
    if (node.node->joinsBranches() ? live == 0 : dead > 0)
        return std::nullopt;
    return NodeContext(*node.node, *node.definition, std::move(inputs));
}

std::vector<ValueFacts> PlanBuilder::resultsOf(const ProgramNode& node, const NodeContext& context) {
    if (node.node->is(own::input))
        return {{*context_.values_[program_.crossingOf(node.node->id).value_or(0)].type}};
    if (node.node->is(own::loop))
        return node.hasOpenResults ? std::vector<ValueFacts>() : node.facts->outputs;
    // Each list has room for every position, and for the mark of its end.
    if (node.node->is(own::routeRows))
        return {node.node->outputs.size(), {{ElementType::I64, {product(context.shape(predicatePort)) + 1}}}};
    if (node.node->is(own::switchNode))
        requireOneChoice(context);
    if (node.node->is(own::merge))
        requireOneShape(program_.graph(), context);
    std::vector<TensorType> types = inferConcreteTypes(context);
    std::vector<ValueFacts> results;
    if (node.node->is(own::sizes)) {
        results.push_back({types[0], evaluateSizes(context, types[0], symbols_)});
    } else if (node.isEvaluated) {
        for (const Tensor& result : evaluate(context))
            results.push_back({result.type(), result});
        results.resize(types.size());
    } else if (!node.hasOpenResults) {
        results.reserve(types.size());
        for (TensorType& type : types)
            results.push_back({std::move(type)});
    }
    return results;
}

/// The passes relied on the program's expressions. Those assume, for instance, that a size in a Reshape is
/// not 0, which would mean something else.
void PlanBuilder::checkAgainstProgram(const ProgramNode& node, const std::vector<ValueFacts>& results) {
    const auto agrees = [&](const Dim& actual, const Dim& open) {
        return !open.isExact() || symbols_.evaluate(open) == actual.size();
    };
    for (std::size_t port = 0; port < std::min(results.size(), node.facts->outputs.size()); ++port) {
        const TensorType& open = node.facts->outputs[port].type;
        if (!std::ranges::equal(results[port].type.shape, open.shape, agrees))
            fail("at these sizes it gives {}, not {}; give the inputs these sizes with --dim or --shape",
                 toString(results[port].type), toString(open));
    }
}

void PlanBuilder::sizeNode(std::size_t index) {
    const ProgramNode& node = section_.nodes[index];
    BoundNode& bound = nodes_[index];
    std::optional<NodeContext> context = contextOf(node);
    if (!context)
        return;
    std::vector<ValueFacts> results;
    try {
        for (std::size_t port = 0; node.twinValue && port < node.node->outputs.size(); ++port)
            results.push_back(values_[*node.twinValue + port].facts.value_or(ValueFacts()));
        if (!node.twinValue) {
            results = resultsOf(node, *context);
            if (!node.node->is(own::routeRows))
                checkAgainstProgram(node, results);
        }
    } catch (const Error& error) {
        // Exporters write one branch for each input shape, so a node is wrong only if its branch is taken.
        bound.failure = error.what();
        if (!node.facts->guard.empty())
            return;
        const NodeId blamed = node.node->origins().back();
        throw NodeError(blamed, std::format("{}: {}", settings_.names.at(blamed), error.what()));
    }
    // An elementwise node is fused only if it does not broadcast the value that it is fused onto.
    if (node.fusedAfter && nodes_[*node.fusedAfter].context &&
        (!node.definition->traits.isElementwise ||
         context->shape(node.node->fusedPort()) == results[0].type.shape)) {
        bound.fusedAfter = node.fusedAfter;
        nodes_[*node.fusedAfter].hasFollower = true;
    }
    std::vector<TensorType> types;
    types.reserve(results.size());
    for (ValueFacts& result : results) {
        types.push_back(result.type);
        values_[node.firstValue + types.size() - 1].facts = std::move(result);
    }
    context->setOutputTypes(std::move(types));
    bound.context = std::move(context);
}

} // namespace ty
