// Before: p = Softmax(MatMul(q × a, k × b) + mask);  y = Where(IsNaN(p), 0, p)
// After:  p = Softmax(MatMul(q, k) × ab + mask);     y = NanToZero(p)
//
// That is how PyTorch writes its attention. Afterwards each value has one reader, so all can be one chain.

#include "engine/passes/matcher.h"
#include "engine/passes/passes.h"

namespace ty {
namespace {

void dropNanTest(Matcher& matcher, const Graph& graph, const Node& choice) {
    const Value* test = choice.wire(0);
    const Value* value = choice.wire(2);
    if (!test || !value || matcher.numberOn(choice, 1) != 0 ||
        matcher.typeOf(*value) != matcher.typeOf({choice.id, 0}))
        return;
    if (const Node& tester = graph.node(test->node);
        tester.is("IsNaN") && !tester.gate && tester.source(0) == choice.source(2))
        matcher.replace(choice, {tester.id}, "NanToZero", {*value});
}

bool leadsToSoftmax(const Matcher& matcher, const Node& product) {
    const Node* next = matcher.onlyReaderOf(product);
    constexpr int mostMasks = 4;
    for (int masks = 0; next && next->is("Add") && masks < mostMasks; ++masks)
        next = matcher.onlyReaderOf(*next);
    return next && next->is("Softmax");
}

/// The first of the scalings moves behind the product, and does the work of both.
void scaleScores(Matcher& matcher, Graph& graph, const Node& product) {
    std::vector<const Node*> scalings;
    double factor = 1;
    for (const int port : {0, 1}) {
        const Node* scaling = matcher.producerOf(product.source(port), "Mul");
        const std::optional<double> number = scaling ? matcher.numberOn(*scaling, 1) : std::nullopt;
        if (!number || !scaling->wire(0) || matcher.onlyReaderOf(*scaling) != &product ||
            matcher.typeOf(*scaling->wire(0)) != matcher.typeOf({scaling->id, 0}))
            continue;
        scalings.push_back(scaling);
        factor *= *number;
    }
    if (scalings.empty())
        return;
    const Node& kept = *scalings.front();
    const std::set<NodeId> dropped = scalings.size() == 2 ? std::set{scalings[1]->id} : std::set<NodeId>();
    for (const Node* scaling : scalings)
        graph.connect(matcher.readersOf(*scaling)[0], scaling->source(0));
    matcher.absorb(kept, dropped, "Mul", {Value{product.id, 0}});
    graph.bind({kept.id, 1}, kept.name + ".scale", {Tensor::fromValues(ElementType::F32, {}, {factor})});
    graph.connect(matcher.readersOf(product)[0], Value{kept.id, 0});
}

} // namespace

bool simplifyAttention(Graph& graph, const Registry& registry, const Analysis& analysis) {
    Matcher matcher(graph, registry, analysis);
    for (const NodeId id : analysis.order) {
        if (const Node* choice = matcher.nodeAt(id, "Where"))
            dropNanTest(matcher, graph, *choice);
        else if (const Node* product = matcher.nodeAt(id, "MatMul");
                 product && leadsToSoftmax(matcher, *product))
            scaleScores(matcher, graph, *product);
    }
    return matcher.finish();
}

} // namespace ty
