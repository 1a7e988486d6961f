#include "engine/generate/decoding_step.h"

#include "engine/generate/spelt_attention.h"
#include "engine/ir/appending.h"
#include "engine/ir/bypass.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/decoder_layers.h"
#include "engine/passes/rewriter.h"

#include <algorithm>

namespace ty {
namespace {

/// The encoder's keys are reshaped to the batch of the decoder's tokens, and so seem to depend on those. With
/// one sample, such sizes are constants.
void bindKnownSizes(Graph& graph, std::vector<NodeId> pending, const std::string& batch) {
    setOpenDim(graph, batch, 1);
    const Analysis analysis = analyzeTopLevel(graph, builtinOperators());
    for (std::set<NodeId> seen; !pending.empty();) {
        const Node node = graph.node(pending.back());
        pending.pop_back();
        for (const int port : seen.insert(node.id).second ? node.wiredPorts() : std::vector<int>()) {
            const ValueFacts* facts = analysis.factsOf(*node.wire(port));
            if (port == 1 && node.is("Reshape") && facts && facts->constant)
                graph.bind({node.id, port}, node.name + ".shape", {*facts->constant});
            else
                pending.push_back(node.wire(port)->node);
        }
    }
}

/// In a merged decoder, the branch without a cache computes the encoder's keys and values, and the other
/// reads them. Those parts of the two are joined, and no choice is left.
void joinBranchesOfMergedDecoder(Graph& graph, const DecoderPorts& ports) {
    const Graph merged = graph;
    const auto isChoice = [&](const Value& value) {
        const Node& node = merged.node(value.node);
        return node.is(own::switchNode) && ports.usesCache &&
               node.source(1) == Source(Value{*ports.usesCache, 0});
    };
    const auto inBranch = [&](NodeId output, int branch) {
        const Value* result = merged.node(output).wire(0);
        if (!result || !merged.node(result->node).is(own::merge))
            fail("{} does not come from a branch of the merged decoder", interfaceName(merged.node(output)));
        return merged.node(result->node).source(branch);
    };
    std::map<NodeId, Source> computed;
    for (const DecoderPorts::Cache& cache : ports.encoderCaches)
        computed[cache.past] = inBranch(cache.present, 0);
    for (Node node : merged.nodes()) {
        for (const int port : node.wiredPorts()) {
            if (isChoice(*node.wire(port)))
                node.setInput(port,
                              port == gatePort ? Source() : merged.node(node.wire(port)->node).source(0));
            if (node.wire(port) && computed.contains(node.wire(port)->node))
                node.setInput(port, computed.at(node.wire(port)->node));
        }
        graph.put(std::move(node));
    }
    graph.connect({ports.logits, 0}, inBranch(ports.logits, 1));
    for (const DecoderPorts::Cache& cache : ports.caches)
        graph.connect({cache.present, 0}, inBranch(cache.present, 1));
    std::vector<NodeId> results;
    for (const Source& source : computed | std::views::values) {
        if (const auto* value = std::get_if<Value>(&source))
            results.push_back(value->node);
    }
    bindKnownSizes(graph, results, nameOfDim(graph.node(ports.ids), 0));
}

/// A layer that is bypassed needs no cache.
void keepOnlyDecoding(Graph& graph, DecodingStep& step) {
    applyBypasses(graph);
    const std::set<NodeId> forScores = neededBy(graph, {step.logits});
    std::erase_if(step.caches,
                  [&](const DecoderPorts::Cache& cache) { return !forScores.contains(cache.past); });
    std::vector<NodeId> wanted{step.ids, step.logits};
    std::ranges::transform(step.caches, std::back_inserter(wanted), &DecoderPorts::Cache::present);
    keepOnly(graph, neededBy(graph, wanted));
    for (std::optional<NodeId>* port : {&step.mask, &step.positions, &step.usesCache}) {
        if (*port && !graph.contains(**port))
            port->reset();
    }
}

/// Whether each cache is read by one attention alone, which gives its present too.
bool hasOnlyCachedAttention(const Graph& graph, const DecoderPorts& ports) {
    using namespace ops::cached_attention;
    const Readers readers(graph);
    // A mask would have to grow with the text, and so need a plan for each length.
    return !ports.caches.empty() && !ports.mask &&
           std::ranges::all_of(ports.caches, [&](const DecoderPorts::Cache& cache) {
               const std::vector<InputRef>& own = readers.of({cache.past, 0});
               return own.size() == 1 && graph.node(own[0].node).is(name) &&
                      (own[0].port == PastKey || own[0].port == PastValue) &&
                      graph.node(cache.present).source(0) ==
                          Source(ty::Value{own[0].node, own[0].port - PastKey + 1});
           });
}

/// The position becomes a number that each run gives, so every token runs on the same plan.
void fixRoomOfCaches(Graph& graph, DecodingStep& step, std::int64_t contextLength) {
    Graph changed = graph;
    const auto add = [&](const char* name, const char* op, std::vector<Source> inputs,
                         Attributes attributes) {
        return appendNode(changed, name, builtinOperators().get(op), std::move(inputs),
                          std::move(attributes));
    };
    const auto input = [&](const char* name, const Shape& shape) {
        return add(name, "Input", {}, {{"shape", shape}, {"type", std::string("i64")}});
    };
    const Attributes toI32{{"to", std::int64_t{traitsOf(ElementType::I32).onnxCode}}};
    const Value position = input("position", {1});
    fuseSpeltAttention(changed, step, contextLength, position);
    const Value text = input("text", {1, Dim::named("room")});
    const Value last = add("last position", "Cast", {position}, toI32);
    const Value room =
        add("room", "Cast", {add("text length", "Shape", {text}, {{"start", std::int64_t{1}}})}, toI32);
    for (const NodeId id : changed.nodeIds()) {
        if (changed.node(id).is(ops::cached_attention::name) && changed.node(id).parent == topLevel) {
            changed.connect({id, ops::cached_attention::LastPositions}, last);
            changed.connect({id, ops::cached_attention::TotalLength}, room);
        }
    }
    DecodingStep fixed = step;
    keepOnlyDecoding(changed, fixed);
    if (hasOnlyCachedAttention(changed, fixed)) {
        graph = std::move(changed);
        step = std::move(fixed);
        step.fixedRoom = {position.node, text.node};
    }
}

/// The head is the largest layer, and a prompt needs only its last row.
void scoreOnlyLastToken(Graph& graph, NodeId logits) {
    const Node* head = headOf(graph, logits);
    if (!head)
        return;
    const Analysis analysis = analyzeTopLevel(graph, builtinOperators());
    const auto rankOn = [&](int port) {
        const ValueFacts* facts = head->wire(port) ? analysis.factsOf(*head->wire(port)) : nullptr;
        return facts ? facts->type.rank() : 0;
    };
    if (rankOn(0) != 3 ||
        (head->wire(1) && (rankOn(1) != 2 || analysis.of(head->wire(1)->node).dependsOnInputs)))
        return;
    const NodeId id = head->id;
    const Value row = appendNode(graph, "last token", builtinOperators().get("Slice"), {head->source(0)});
    for (int port = 0; const std::int64_t value :
                       {std::int64_t{-1}, std::numeric_limits<std::int64_t>::max(), std::int64_t{1}})
        graph.bind({row.node, ++port}, "last_token", {Tensor::fromIntegers({value})});
    graph.connect({id, 0}, row);
}

} // namespace

DecodingStep prepareDecodingStep(Graph& graph, std::int64_t contextLength) {
    DecodingStep step{decoderPortsOf(graph)};
    if (!step.encoderCaches.empty())
        joinBranchesOfMergedDecoder(graph, step);
    step.encoderCaches.clear();
    keepOnlyDecoding(graph, step);
    scoreOnlyLastToken(graph, step.logits);
    fixRoomOfCaches(graph, step, contextLength);
    return step;
}

} // namespace ty
