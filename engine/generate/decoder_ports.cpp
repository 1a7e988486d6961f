#include "engine/generate/decoder_ports.h"

#include "engine/data/inputs/text_inputs.h"
#include "engine/io/decoders/decoder_files.h"
#include "engine/ops/common/decoder_layers.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>

namespace ty {
namespace {

const Node* portNamed(const Graph& graph, OperatorName kind, std::string_view name) {
    const std::vector<const Node*> ports = graph.nodesOf(kind);
    const auto found = std::ranges::find(ports, name, [](const Node* port) { return interfaceName(*port); });
    return found == ports.end() ? nullptr : *found;
}

DecoderPorts::Cache cacheOf(const Graph& graph, const Node& past) {
    const std::string& name = interfaceName(past);
    const Node* present = portNamed(graph, own::output, "present" + name.substr(name.find('.')));
    auto shape = ops::settingOf<Shape>(past, "shape");
    if (!present || shape.size() != 4 || !shape[1].isKnown() || !shape[3].isKnown())
        fail("{}: a cache needs an output of its own, and a stated number and width of heads", name);
    return {past.id, present->id, {ops::statedElement(past), {1, shape[1], 0, shape[3]}}};
}

} // namespace

const Node* decoderInputOf(const Graph& graph) {
    const Node* ids = portNamed(graph, own::input, decoderIdsName);
    ids = ids ? ids : textInputOf(graph);
    return ids ? ids : portNamed(graph, own::input, "input_ids");
}

const Node* soundInputOf(const Graph& graph) { return portNamed(graph, own::input, "input_features"); }

bool isEncoderDecoder(const Graph& graph) { return portNamed(graph, own::input, decoderIdsName) != nullptr; }

DecoderPorts decoderPortsOf(const Graph& graph) {
    const Node* ids = decoderInputOf(graph);
    const std::vector<const Node*> outputs = graph.nodesOf(own::output);
    const Node* logits = outputs.size() == 1 ? outputs[0] : portNamed(graph, own::output, "logits");
    if (logits && interfaceName(*logits).find("hidden_state") != std::string::npos)
        fail("it gives features, not scores for the next token; if it is an encoder, open the folder that "
             "holds its decoder too");
    if (!ids || !logits)
        fail("to write text, a model needs an input of tokens and an output named logits");
    const bool hasEncoder = isEncoderDecoder(graph);
    DecoderPorts ports{ids->id, logits->id};
    for (const Node* input : graph.nodesOf(own::input)) {
        const std::string& name = interfaceName(*input);
        const bool isOfEncoder = name.find("encoder") != std::string::npos;
        if (isOfEncoder && !hasEncoder)
            fail("it is the decoder of a model that has an encoder too; open the folder that holds both");
        if (name.starts_with("past_key_values."))
            (isOfEncoder ? ports.encoderCaches : ports.caches).push_back(cacheOf(graph, *input));
        else if (name == "use_cache_branch")
            ports.usesCache = input->id;
        else if (input == ids || hasEncoder)
            continue;
        else if (name == "attention_mask")
            ports.mask = input->id;
        else if (name == "position_ids")
            ports.positions = input->id;
        else if (!input->hasInput(0))
            fail("its input {} is not one that a decoder of text has", name);
    }
    return ports;
}

const Node* headOf(const Graph& graph, NodeId reader) {
    const auto producerOf = [&](const Node& node) {
        return node.wire(0) ? &graph.node(node.wire(0)->node) : nullptr;
    };
    const Node* head = producerOf(graph.node(reader));
    while (head && head->wiredPorts() == std::vector{0} && (head->is("Cast") || head->is("Identity")))
        head = producerOf(*head);
    return head && head->wire(0) && (head->is("MatMul") || head->is(ops::block_product::name)) ? head
                                                                                               : nullptr;
}

Tokenizer tokenizerOfDecoder(const Graph& graph) {
    if (const Node* ids = textInputOf(graph); ids && ids->attributes.contains("tokenizer"))
        return *TextEncoder(*ids).tokenizer();
    for (const Node* input : graph.nodesOf(own::input)) {
        if (const auto* doubt = attributeOf<std::string>(*input, "doubt"))
            fail("{}", *doubt);
    }
    if (!decoderInputOf(graph))
        fail("the model has no input of tokens; if it is an encoder, open the folder that holds its decoder "
             "too");
    fail("the model has no tokenizer; put tokenizer.json beside it, or give --tokenizer");
}

NamedInputs inputsForTokens(const Graph& graph, const Integers& ids) {
    const DecoderPorts ports = decoderPortsOf(graph);
    NamedInputs inputs;
    const auto give = [&](std::optional<NodeId> id, const Extents& extents, const auto& valueAt) {
        if (id)
            inputs[interfaceName(graph.node(*id))] =
                Tensor::generate(ops::statedElement(graph.node(*id)), extents, valueAt);
    };
    const Extents row{1, std::ssize(ids)};
    give(ports.ids, row, [&](std::int64_t at) { return ids[at]; });
    give(ports.mask, row, [](std::int64_t) { return 1; });
    give(ports.positions, row, std::identity());
    give(ports.usesCache, {1}, [](std::int64_t) { return 0; });
    for (const auto& caches : {ports.caches, ports.encoderCaches}) {
        for (const DecoderPorts::Cache& cache : caches)
            give(cache.past, toExtents(cache.empty.shape), std::identity());
    }
    return inputs;
}

Tensor rowOfTokens(const Integers& ids) {
    return Tensor::fromBytes(ElementType::I64, {1, std::ssize(ids)}, std::as_bytes(std::span(ids)));
}

} // namespace ty
