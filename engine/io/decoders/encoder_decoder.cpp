#include "engine/io/decoders/decoder_files.h"
#include "engine/ir/appending.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>

namespace ty {

std::optional<std::array<Path, 2>> encoderAndDecoderIn(const Path& folder) {
    std::error_code ignored;
    for (const Path& place : {folder, folder / "onnx"}) {
        for (const char* decoder : {"decoder_model_merged.onnx", "decoder_model.onnx"}) {
            std::array files{place / "encoder_model.onnx", place / decoder};
            if (std::filesystem::is_regular_file(files[0], ignored) &&
                std::filesystem::is_regular_file(files[1], ignored))
                return files;
        }
    }
    return std::nullopt;
}

Model joinEncoderAndDecoder(Model encoder, const Model& decoder) {
    Graph& graph = encoder.graph;
    const std::vector<const Node*> results = graph.nodesOf(own::output);
    if (results.size() != 1)
        fail("its encoder has {}, and must have one", formatCount(std::ssize(results), "output"));
    std::map<std::string, Source> shared{{"encoder_hidden_states", results[0]->source(0)}};
    for (const Node* input : graph.nodesOf(own::input))
        shared["encoder_" + interfaceName(*input)] = Value{input->id, 0};
    const bool encoderTakesText = std::ranges::any_of(
        graph.nodesOf(own::input), [](const Node* input) { return ops::takesText(*input); });
    graph.removeUnread(results[0]->id);

    Graph second = decoder.graph;
    Metadata metadata = decoder.metadata;
    const Texts opening = split(metadata.model.property(openingKey), ',');
    for (const Node* input : decoder.graph.nodesOf(own::input)) {
        second.update(input->id, [&](Node& node) {
            if (interfaceName(node) == "use_cache_branch")
                node.attributes["samples"] = Tensor::fromValues(ElementType::Bool, {1}, {0});
            if (interfaceName(node) != "input_ids")
                return;
            node.name = decoderIdsName;
            node.outputs = {node.name};
            node.attributes.erase("name");
            node.attributes.erase("max_tokens");
            if (const auto start = parseNumber<std::uint32_t>(opening.empty() ? "" : opening[0]))
                node.attributes["samples"] =
                    Tensor::fromValues(ElementType::I64, {1, 1}, {static_cast<double>(*start)});
            if (encoderTakesText)
                node.attributes.erase("tokenizer");
            metadata.types.erase("input_ids");
        });
    }
    const std::map<NodeId, NodeId> ids = appendGraph(graph, second);
    std::map<Value, Source> joints;
    for (const Node* input : second.nodesOf(own::input)) {
        if (const auto found = shared.find(interfaceName(*input)); found != shared.end())
            joints[{ids.at(input->id), 0}] = found->second;
    }
    if (joints.empty())
        fail("its decoder has no input named encoder_hidden_states");
    rewireReaders(graph, joints);
    for (const Value& input : joints | std::views::keys)
        graph.removeUnread(input.node);
    metadata.types.merge(encoder.metadata.types);
    return {.graph = std::move(graph), .metadata = std::move(metadata)};
}

} // namespace ty
