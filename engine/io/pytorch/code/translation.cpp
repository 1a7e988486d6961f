#include "engine/io/pytorch/code/translation.h"

#include "engine/analysis/body_analysis.h"
#include "engine/io/pytorch/code/rules/rules.h"
#include "engine/ir/bodies.h"

#include <algorithm>

namespace ty::pytorch {
namespace {

const Rules& allRules() {
    static const Rules rules = [] {
        Rules all;
        for (const auto add : {addLayerRules, addWindowRules, addRecurrentRules, addMathsRules, addShapeRules,
                               addIndexRules, addControlRules})
            add(all);
        return all;
    }();
    return rules;
}

void addInputs(Translation& translation) {
    for (const Node* input : translation.graph.nodesOf(own::input)) {
        NodeWriter writer(translation, *input);
        const Expr variable = withErrorContext(input->name, [&] {
            if (writer.context().flag("optional"))
                fail("an optional input cannot be written as PyTorch code");
            return writer.declare(0);
        });
        translation.listing.variables[variable.id].hint = interfaceName(*input);
        translation.listing.variables[variable.id].isNamed = true;
        translation.listing.inputs.push_back(variable.id);
        translation.written.insert(input->id);
    }
}

void addReturn(Translation& translation) {
    Exprs results;
    for (const Node* output : translation.graph.nodesOf(own::output)) {
        NodeWriter writer(translation, *output);
        results.push_back(withErrorContext(output->name, [&] { return writer.tensor(0); }));
    }
    translation.statements->push_back(
        {.kind = Statement::Kind::Return, .value = results.size() == 1 ? results[0] : tupleOf(results)});
}

/// What ran in a layer's own scope runs in the module that holds the layer.
void leaveLayerScopes(Translation& translation) {
    forEachStatement(translation.listing.statements, [&](Statement& statement) {
        for (Texts scope = statement.scope; !scope.empty(); scope.pop_back()) {
            if (translation.memberPaths.contains(scope))
                statement.scope = parentOf(scope);
        }
    });
}

/// An exporter computes equal values once, so a mask that every layer made is left in the first. Such a value
/// moves to the module around its readers, and the layers are alike again.
void liftSharedValues(Listing& listing) {
    std::map<int, Statement*> writers;
    std::map<int, std::set<Texts>> readers;
    for (Statement& statement : listing.statements) {
        const Accesses accesses = accessesOf(statement);
        for (const int id : accesses.reads)
            readers[id].insert(statement.scope);
        for (const int id : accesses.writes)
            writers[id] = &statement;
    }
    std::set<const Statement*> liftable;
    for (Statement& statement : listing.statements) {
        bool isFree = statement.is(Statement::Kind::Assign) && statement.target.is(Expr::Kind::Variable) &&
                      statement.guard.empty() && !listing.drawnModules.contains(statement.scope);
        forEachOwnPart(statement, [&](const Expr& part) {
            const auto writer = part.is(Expr::Kind::Variable) ? writers.find(part.id) : writers.end();
            const bool isOwn = writer != writers.end() && writer->second != &statement &&
                               isWithin(writer->second->scope, statement.scope);
            isFree = isFree && !part.is(Expr::Kind::Member) && (!isOwn || liftable.contains(writer->second));
        });
        if (isFree)
            liftable.insert(&statement);
    }
    std::set<int> needed;
    for (Statement& statement : listing.statements | std::views::reverse) {
        const std::set<Texts>& scopes = readers[statement.target.id];
        const auto isInside = [&](const Texts& scope) { return isWithin(scope, statement.scope); };
        if (!liftable.contains(&statement) ||
            !(needed.contains(statement.target.id) || std::ranges::any_of(scopes, isInside)))
            continue;
        const Texts own = statement.scope;
        for (const Texts& scope : scopes)
            statement.scope = commonScope(statement.scope, scope);
        for (const int id : statement.scope == own ? std::vector<int>() : ownAccessesOf(statement).reads) {
            if (writers.contains(id) && writers[id]->scope == own) {
                readers[id].insert(statement.scope);
                needed.insert(id);
            }
        }
    }
}

} // namespace

Translation::Translation(const PreparedModel& prepared, const Registry& operators)
    : model(prepared),
      graph(prepared.graph),
      analysis(prepared.analysis),
      registry(operators),
      readers(graph) {
    for (const NodeId id : analysis.order) {
        const Node& node = graph.node(id);
        children_[node.parent].push_back(id);
        const auto isOfWeights = [&](Value wire) { return weightMoves_.contains(wire.node); };
        if ((registry.traitsOf(node).onlyMovesData || node.is("Concat")) && !node.is("Cast") &&
            !node.is("CastLike") && !node.gate && std::ranges::all_of(node.wires(), isOfWeights))
            weightMoves_.insert(id);
    }
    findLayerScopes();
    // The model's own names are given out first, so that a made-up one never takes their place.
    for (const Node& node : graph.nodes()) {
        const Place place = placeOf(node);
        const bool isOwn = !place.name.empty() && !isInterface(node);
        listing.paths.cleaned(isOwn ? childOf(place.scope, place.name) : place.scope);
        if (place.isInModule)
            listing.drawnModules.insert(listing.paths.cleaned(place.scope));
    }
    for (const auto& [scope, name] : model.places.classNames)
        listing.classNames[listing.paths.cleaned(scope)] = name;
}

void Translation::findLayerScopes() {
    std::map<Texts, OperatorName> workers;
    for (const Node& node : graph.nodes()) {
        const Place place = placeOf(node);
        scopes_.insert(place.scope);
        for (Texts outer = place.scope; !outer.empty();)
            compositeScopes_.insert(outer = parentOf(outer));
        const Traits& traits = registry.traitsOf(node);
        const ValueFacts* result = node.outputs.empty() ? nullptr : analysis.factsOf({node.id, 0});
        const auto isWeight = [&](int port) {
            return !node.wire(port) || rearrangesWeights(node.wire(port)->node);
        };
        const bool isAside = traits.onlyMovesData || node.is("Concat") || node.is("ConstantOfShape") ||
                             (result && !isFloat(result->type.element)) ||
                             ((node.is("Add") || node.is("Mul")) && (isWeight(0) || isWeight(1)));
        if (!place.name.empty() ||
            (!isAside &&
             workers.try_emplace(place.scope, node.operatorName()).first->second != node.operatorName()))
            compositeScopes_.insert(place.scope);
    }
}

bool Translation::isLayerScope(const Texts& scope) const {
    return !scope.empty() && scopes_.contains(scope) && !compositeScopes_.contains(scope);
}

Place Translation::placeOf(const Node& node) const {
    const std::map<NodeId, Place>& places = model.places.nodes;
    if (const auto own = places.find(node.id);
        own != places.end() && (node.standsFor.empty() || std::ranges::count(node.standsFor, node.id) > 0))
        return own->second;
    // A node that a pass added is where its origin is, without that one's name.
    const auto origin = places.find(node.origins().front());
    Place place = origin == places.end() ? Place() : origin->second;
    place.name.clear();
    return place;
}

Source Translation::originOf(Source source) const {
    while (const auto* value = std::get_if<Value>(&source)) {
        const Node& node = graph.node(value->node);
        const auto* passesGradient = attributeOf<std::int64_t>(node, "propagate_back");
        if (node.is(own::switchNode) || (node.is("Identity") && (!passesGradient || *passesGradient != 0) &&
                                         !model.trainingPorts.contains(node.id))) {
            source = node.source(0);
            continue;
        }
        if (!node.is(own::bodyInput))
            break;
        const Node& loop = graph.node(node.parent);
        const int port = inputRefOf(graph, node).port;
        if (port < firstCarriedPort + carriedCount(loop))
            break;
        source = loop.source(port);
    }
    return source;
}

void Translation::setTest(const Condition& condition, const Expr& test) {
    const auto number = static_cast<std::size_t>(std::ranges::find(tests_, test) - tests_.begin());
    if (testNumbers_.try_emplace(condition, number).second && number == tests_.size())
        tests_.push_back(test);
}

Exprs Translation::testsOf(const Guard& guard) const {
    std::set<std::size_t> numbers;
    for (const Condition& condition : guard) {
        if (const auto number = testNumbers_.find(condition); number != testNumbers_.end())
            numbers.insert(number->second);
    }
    Exprs tests = loopGuard;
    for (const std::size_t number : numbers) {
        if (std::ranges::count(tests, tests_[number]) == 0 && tests_[number] != toExpr(true))
            tests.push_back(tests_[number]);
    }
    return tests;
}

bool Translation::canExpress(const Dim& size) const {
    return size.isExact() && std::ranges::includes(model.symbols, symbolsIn(size));
}

void Translation::write(const Node& node) {
    if (!written.insert(node.id).second)
        return;
    try {
        const auto rule = allRules().find(node.operatorName());
        if (rule == allRules().end())
            fail("{} cannot be written as PyTorch code", node.op);
        NodeWriter writer(*this, node);
        rule->second(writer);
        for (int port = 0; port < node.outputCount(); ++port)
            writer.requireWritten(port);
    } catch (const NodeError&) {
        throw;
    } catch (const Error& error) {
        const NodeId origin = node.origins().front();
        const bool isHelper = !model.places.nodes.contains(node.id) && graph.contains(origin);
        throw NodeError(origin,
                        std::format("{}: {}", isHelper ? graph.node(origin).name : node.name, error.what()));
    }
}

void Translation::writeNodesIn(NodeId parent) {
    for (const NodeId id : children_[parent]) {
        const Node& node = graph.node(id);
        if (!isInterface(node) && !rearrangesWeights(id))
            write(node);
    }
}

Listing translate(const PreparedModel& model, const Registry& registry) {
    Translation translation(model, registry);
    addInputs(translation);
    translation.writeNodesIn(topLevel);
    addReturn(translation);
    leaveLayerScopes(translation);
    removeUnusedStatements(translation.listing);
    liftSharedValues(translation.listing);
    resolveSizes(translation.listing);
    return std::move(translation.listing);
}

} // namespace ty::pytorch
