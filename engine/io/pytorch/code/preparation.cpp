#include "engine/io/pytorch/code/preparation.h"

#include "engine/analysis/body_analysis.h"
#include "engine/edit/collapsed_groups.h"
#include "engine/io/pytorch/code/python/identifiers.h"
#include "engine/ir/bodies.h"
#include "engine/ir/bypass.h"
#include "engine/ir/portable_kernel.h"
#include "engine/ir/routing.h"
#include "engine/ir/weights.h"
#include "engine/ops/training/losses.h"
#include "engine/passes/passes.h"
#include "engine/passes/specialise.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

/// A larger constant stays the code that computes it, unless it is no larger than its inputs.
constexpr std::int64_t mostFoldedElements = 4096;

class Preparer {
public:
    Preparer(const Model& model, const Registry& registry) : registry_(registry) {
        graph_ = model.graph;
        expandAllGroups(graph_);
        bindInputDefaults(graph_);
        prepared_.places = placesOf(graph_, model.metadata);
    }

    PreparedModel run() && {
        ops::removeLosses(graph_);
        applyBypasses(graph_);
        inlineModules(graph_);
        keepWhatIsReturned();
        requireNoErrors(graph_, analyze(graph_, registry_));
        renameSymbols();
        fixPredicatesInTraining();
        divideRows(graph_, registry_, false);
        analyzeAllIterations();
        bindConstants();
        shieldLearnedScalars();
        rewrite(graph_, registry_, recogniseActivations);
        keepWhatIsReturned();
        analyzeAllIterations();
        requireNoErrors(graph_, prepared_.analysis);
        return std::move(prepared_);
    }

private:
    void keepWhatIsReturned() {
        if (graph_.nodesOf(own::output).empty())
            fail("the model has no output");
        std::vector<NodeId> roots;
        for (const OperatorName op : {own::output, own::input})
            std::ranges::transform(graph_.nodesOf(op), std::back_inserter(roots), &Node::id);
        keepOnly(graph_, neededBy(graph_, roots));
    }

    /// The text of any size that follows from the inputs is then Python.
    void renameSymbols() {
        std::map<Dim, Dim> renamed;
        const auto rename = [&](Dim& size) {
            if (size.isKnown())
                return;
            if (!size.isExact() || !renamed.contains(size)) {
                renamed[size] = Dim::named(
                    unusedName(variableNameFor(size.symbol(), "size"), [&](const std::string& name) {
                        return prepared_.symbols.contains(Dim::named(name));
                    }));
                prepared_.symbols.insert(renamed[size]);
            }
            size = renamed[size];
        };
        for (const NodeId id : graph_.nodeIds()) {
            if (graph_.node(id).is(own::input) && attributeOf<Shape>(graph_.node(id), "shape"))
                graph_.update(id, [&](Node& input) {
                    std::ranges::for_each(std::get<Shape>(input.attributes["shape"]), rename);
                });
        }
    }

    Value addIdentity(const Node& reader, int port) {
        const Value added = addHelper(graph_, reader, registry_.get("Identity"), {reader.source(port)});
        prepared_.variableNodes.insert(added.node);
        return added;
    }

    void fixPredicatesInTraining() {
        std::map<std::pair<Source, int>, Value> fixed;
        for (const NodeId id : graph_.nodeIds()) {
            const Node node = graph_.node(id);
            if (!node.is(own::switchNode) || !isFixedInTraining(node))
                continue;
            if (node.hasInput(switchWeightsPort))
                fail("{}: a Switch with weights can be written only if In training is by predicate",
                     node.name);
            const int port = *attributeOf<std::string>(node, "in_training") == "true" ? 1 : 0;
            const auto [entry, isNew] = fixed.try_emplace({node.source(predicatePort), port});
            if (isNew) {
                entry->second = addIdentity(node, predicatePort);
                prepared_.trainingPorts[entry->second.node] = port;
            }
            graph_.connect({id, predicatePort}, entry->second);
        }
    }

    bool isLearned(const Source& source) const {
        const auto* binding = std::get_if<Binding>(&source);
        const Weight* weight = binding ? &graph_.weights().at(binding->weight) : nullptr;
        return weight && weight->role != WeightRole::Constant && isFloat(weight->tensor.element());
    }

    /// The patterns of activations take any bound number for a constant.
    void shieldLearnedScalars() {
        for (const NodeId id : graph_.nodeIds()) {
            for (int port = 0; port < graph_.node(id).inputCount(); ++port) {
                if (const Node node = graph_.node(id);
                    isLearned(node.source(port)) && graph_.boundTensor(node, port)->size() == 1)
                    graph_.connect({id, port}, addIdentity(node, port));
            }
        }
    }

    bool readsVariable(const Node& node) const {
        const auto isVariable = [&](const Source& source) {
            const auto* value = std::get_if<Value>(&source);
            return value ? prepared_.variableNodes.contains(value->node) : isLearned(source);
        };
        if (node.is(own::bodyInput))
            return isVariable(graph_.node(node.parent).source(inputRefOf(graph_, node).port));
        return node.hasBody() || std::ranges::any_of(std::views::iota(0, node.inputCount()), [&](int port) {
                   return readsData(node, *registry_.find(node), port) && isVariable(node.source(port));
               });
    }

    /// Gives a Loop's results the types that hold in every iteration. Returns false if that opened a carried
    /// value further, so that its body must be analysed again.
    bool settleLoop(const Node& loop) {
        Analysis& analysis = prepared_.analysis;
        const Body body = bodyOf(graph_, loop.id);
        std::vector<ValueFacts> results;
        bool isSettled = true;
        for (int port = 0; port < loop.outputCount(); ++port) {
            const Node& output = graph_.node(body.outputs[port + 1]);
            const NodeContext end = contextOf(graph_, registry_, analysis, output.id);
            std::optional<TensorType> type = end.has(0) ? std::optional(end.type(0)) : std::nullopt;
            if (port < carriedCount(loop)) {
                const NodeId carried = body.inputs[firstCarriedPort + port];
                const ValueFacts* start = analysis.factsOf({carried, 0});
                if (start && type && haveSameForm(*type, start->type))
                    forgetDifferences(*type, start->type);
                else
                    type.reset();
                if (start && type != start->type) {
                    carriedTypes_[carried] = type;
                    isSettled = false;
                }
            } else if (type) {
                type->shape.insert(type->shape.begin(), Dim());
            }
            if (type)
                results.push_back({*type});
        }
        if (std::ssize(results) == loop.outputCount()) {
            analysis.nodes.at(loop.id).state = NodeState::Valid;
            analysis.nodes.at(loop.id).outputs = std::move(results);
        }
        return isSettled;
    }

    /// analyze() gives a body the shapes of its first iteration.
    void analyzeAllIterations() {
        Analysis& analysis = prepared_.analysis;
        for (bool isSettled = false; !isSettled;) {
            isSettled = true;
            analysis = {};
            for (const NodeId id : topologicalOrder(graph_)) {
                const Node& node = graph_.node(id);
                analyzeNode(graph_, registry_, id, analysis);
                NodeFacts& facts = analysis.nodes.at(id);
                if (const auto opened = carriedTypes_.find(id); opened != carriedTypes_.end()) {
                    const std::optional<TensorType>& type = opened->second;
                    facts.state = type ? NodeState::Valid : NodeState::Deferred;
                    facts.outputs.assign(type ? 1 : 0, {type.value_or(TensorType())});
                }
                if (node.is(own::loop) && facts.state == NodeState::Deferred)
                    isSettled = settleLoop(node) && isSettled;
                if (facts.canRun() && readsVariable(node))
                    prepared_.variableNodes.insert(id);
            }
        }
    }

    /// Empty unless all that the node reads is constant.
    std::vector<Tensor> constantResultsOf(const Node& node) const {
        const Operator& definition = *registry_.find(node);
        const NodeFacts& facts = prepared_.analysis.of(node.id);
        if (facts.state != NodeState::Valid || !facts.guard.empty() || node.outputs.empty() ||
            prepared_.variableNodes.contains(node.id) || isInterface(node) || !definition.kernel ||
            definition.enterPhase || definition.traits.isRandom)
            return {};
        if (node.outputCount() == 1 && facts.outputs[0].constant)
            return {facts.outputs[0].constant.value_or(Tensor())};
        NodeContext context = contextOf(graph_, registry_, prepared_.analysis, node.id);
        std::int64_t limit = node.is("Constant") ? maxElements : mostFoldedElements;
        for (int port = 0; port < node.inputCount(); ++port) {
            if (node.wire(port) && !(node.is("CastLike") && port == 1))
                return {};
            limit += context.constant(port) ? context.constant(port)->size() : 0;
        }
        const auto isSmallEnough = [&](const ValueFacts& result) {
            return isConcrete(result.type) && !result.type.isTable() &&
                   product(result.type.shape).size() <= limit;
        };
        if (!std::ranges::all_of(facts.outputs, isSmallEnough))
            return {};
        // Only a CastLike's second input can have open sizes here, and they do not matter.
        context = context.withTypes(
            [](const TensorType& type) { return isConcrete(type) ? type : TensorType{type.element}; });
        return withErrorContext(node.name, [&] { return evaluate(context); });
    }

    void bindConstants() {
        const Readers readers(graph_);
        for (const NodeId id : prepared_.analysis.order) {
            const std::vector<Tensor> results = constantResultsOf(graph_.node(id));
            for (int port = 0; port < std::ssize(results); ++port) {
                if (results[port].type().isTable())
                    continue;
                const std::string name =
                    unusedName(std::format("folded::{}:{}", indexOf(id), port),
                               [&](const std::string& other) { return graph_.weights().contains(other); });
                graph_.setWeight(name, {results[port]});
                const auto place = prepared_.places.nodes.find(id);
                prepared_.foldedWeights[name] =
                    place == prepared_.places.nodes.end() ? "" : place->second.name;
                for (const InputRef& reader : readers.of({id, port})) {
                    // Switches share their conditions through the wire of their predicate.
                    const bool isPredicate =
                        graph_.node(reader.node).opensBranches() && reader.port == predicatePort;
                    if (reader.port != gatePort && !isPredicate)
                        graph_.connect(reader, Binding{name});
                }
            }
        }
    }

    const Registry& registry_;
    PreparedModel prepared_;
    Graph& graph_ = prepared_.graph;
    std::map<NodeId, std::optional<TensorType>> carriedTypes_; ///< Empty where not even the rank stays.
};

} // namespace

PreparedModel prepare(const Model& model, const Registry& registry) {
    return Preparer(model, registry).run();
}

} // namespace ty::pytorch
