#include "engine/generate/decoder_ports.h"

#include "engine/analysis/analysis.h"
#include "engine/data/inputs/text_inputs.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/decoder_layers.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"
#include "engine/passes/passes.h"
#include "engine/passes/rewriter.h"
#include "engine/passes/specialise.h"

#include <algorithm>

namespace ty {
namespace {

const Node* outputNamed(const Graph& graph, const std::string& name) {
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    const auto found =
        std::ranges::find(outputs, name, [](const Node* output) { return interfaceName(*output); });
    return found == outputs.end() ? nullptr : *found;
}

DecoderPorts::Cache cacheOf(const Graph& graph, const Node& past) {
    const std::string& name = interfaceName(past);
    const Node* present = outputNamed(graph, "present" + name.substr(name.find('.')));
    auto shape = ops::settingOf<Shape>(past, "shape");
    if (!present || shape.size() != 4 || !shape[1].isKnown() || !shape[3].isKnown())
        fail("{}: a cache needs an output of its own, and a stated number and width of heads", name);
    return {past.id, present->id, {ops::statedElement(past), {1, shape[1], 0, shape[3]}}};
}

DecoderPorts findPorts(const Graph& graph) {
    const Node* ids = textInputOf(graph);
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    const Node* logits = outputs.size() == 1 ? outputs[0] : outputNamed(graph, "logits");
    if (!ids || !logits)
        fail("to write text, a model needs an input of tokens and an output named logits");

    DecoderPorts ports{ids->id, logits->id};
    for (const Node* input : graph.nodesOf(own::input)) {
        const std::string& name = interfaceName(*input);
        if (input == ids)
            continue;
        if (name.starts_with("past_key_values."))
            ports.caches.push_back(cacheOf(graph, *input));
        else if (name == "attention_mask")
            ports.mask = input->id;
        else if (name == "position_ids")
            ports.positions = input->id;
        else if (name == "use_cache_branch")
            ports.usesCache = input->id;
        else if (!input->hasInput(0))
            fail("its input {} is not one that a decoder of text has", name);
    }
    return ports;
}

/// Drops what the results do not need, but keeps every Input.
void keepOnlyDecoding(Graph& graph, const DecoderPorts& ports) {
    std::vector<NodeId> wanted{ports.logits};
    std::ranges::transform(ports.caches, std::back_inserter(wanted), &DecoderPorts::Cache::present);
    std::ranges::transform(graph.nodesOf(own::input), std::back_inserter(wanted), &Node::id);
    keepOnly(graph, neededBy(graph, wanted));
}

/// Whether each cache is read by one attention alone, which gives its present too.
bool hasOnlyCachedAttention(const Graph& graph, const DecoderPorts& ports) {
    using namespace ops::cached_attention;
    std::map<NodeId, std::vector<InputRef>> readers;
    for (const Node& node : graph.nodes()) {
        for (const int port : node.wiredPorts())
            readers[node.wire(port)->node].push_back({node.id, port});
    }
    // A mask would have to grow with the text, and so need a plan for each length.
    const bool readsMask = ports.mask && readers.contains(*ports.mask);
    return !ports.caches.empty() && !readsMask &&
           std::ranges::all_of(ports.caches, [&](const DecoderPorts::Cache& cache) {
               const std::vector<InputRef>& own = readers[cache.past];
               return own.size() == 1 && graph.node(own[0].node).is(name) &&
                      (own[0].port == PastKey || own[0].port == PastValue) &&
                      graph.node(cache.present).source(0) ==
                          Source(ty::Value{own[0].node, own[0].port - PastKey + 1});
           });
}

/// The position becomes a number that each run gives, so every token runs on the same plan.
void writeCachesInPlace(Graph& graph, DecoderPorts& ports, std::int64_t room) {
    using namespace ops::cached_attention;
    Graph changed = graph;
    const NodeId last = addNode(changed, builtinOperators().get("Input"), "last_position");
    changed.update(last, [&](Node& node) {
        node.attributes = {{"shape", Shape{1}}, {"type", std::string("i32")}};
        node.standsFor = {ports.ids};
    });
    for (const Node* attention : graph.nodesOf(name)) {
        changed.connect({attention->id, LastPositions}, ty::Value{last, 0});
        changed.bind({attention->id, TotalLength}, attention->name + ".room",
                     {Tensor::fromValues(ElementType::I32, {}, {static_cast<double>(room)})});
    }
    keepOnlyDecoding(changed, ports);
    if (hasOnlyCachedAttention(changed, ports)) {
        graph = std::move(changed);
        ports.lastPosition = last;
    }
}

/// The head is the largest layer, and a prompt needs only its last row.
void scoreOnlyLastToken(Graph& graph, NodeId logits) {
    const auto producerOf = [&](const Node& node) {
        return node.wire(0) ? &graph.node(node.wire(0)->node) : nullptr;
    };
    const Node* head = producerOf(graph.node(logits));
    while (head && head->wiredPorts() == std::vector{0} && (head->is("Cast") || head->is("Identity")))
        head = producerOf(*head);
    if (!head || !head->wire(0) || !(head->is("MatMul") || head->is(ops::block_product::name)))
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
    const Value row = addHelper(graph, *head, builtinOperators().get("Slice"), {head->source(0)});
    for (int port = 0; const std::int64_t value :
                       {std::int64_t{-1}, std::numeric_limits<std::int64_t>::max(), std::int64_t{1}})
        graph.bind({row.node, ++port}, "last_token", {Tensor::fromIntegers({value})});
    graph.connect({id, 0}, row);
}

} // namespace

Tokenizer tokenizerOfDecoder(const Graph& graph) {
    if (const Node* ids = textInputOf(graph); ids && ids->attributes.contains("tokenizer"))
        return *TextEncoder(*ids).tokenizer();
    for (const Node* input : graph.nodesOf(own::input)) {
        if (const auto* doubt = attributeOf<std::string>(*input, "doubt"))
            fail("{}", *doubt);
    }
    fail("the model has no tokenizer; put tokenizer.json beside it, or give --tokenizer");
}

DecoderPorts prepareDecoder(Graph& graph, std::int64_t room, Scored scored) {
    DecoderPorts ports = findPorts(graph);
    inlineModules(graph);
    rewrite(graph, builtinOperators(),
            removeIdentities); // The ports of modules would hide who reads a cache.
    keepOnlyDecoding(graph, ports);
    writeCachesInPlace(graph, ports, room);
    if (scored == Scored::LastToken)
        scoreOnlyLastToken(graph, ports.logits);
    return ports;
}

} // namespace ty
