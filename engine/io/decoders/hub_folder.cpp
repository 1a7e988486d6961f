#include "engine/formats/safetensors.h"
#include "engine/io/decoders/decoder_files.h"
#include "engine/io/decoders/decoder_graph.h"
#include "engine/io/shipped/shipped_files.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numbers>

namespace ty {
namespace {

constexpr auto wholeWeightsName = "model.safetensors";
constexpr auto shardIndexName = "model.safetensors.index.json";

/// What transformers calls each of GGUF's layers.
using LayerNames = std::map<std::string, std::string>;

const LayerNames& layerNamesOf(DecoderFamily family) {
    static const LayerNames llama{{"blk", "layers"},
                                  {"token_embd", "embed_tokens"},
                                  {"attn_norm", "input_layernorm"},
                                  {"attn_q", "self_attn.q_proj"},
                                  {"attn_k", "self_attn.k_proj"},
                                  {"attn_v", "self_attn.v_proj"},
                                  {"attn_q_norm", "self_attn.q_norm"},
                                  {"attn_k_norm", "self_attn.k_norm"},
                                  {"attn_output", "self_attn.o_proj"},
                                  {"ffn_norm", "post_attention_layernorm"},
                                  {"ffn_gate", "mlp.gate_proj"},
                                  {"ffn_up", "mlp.up_proj"},
                                  {"ffn_down", "mlp.down_proj"},
                                  {"output_norm", "norm"},
                                  {"output", "lm_head"}};
    static const LayerNames gpt2{{"blk", "h"},
                                 {"token_embd", "wte"},
                                 {"position_embd", "wpe"},
                                 {"attn_norm", "ln_1"},
                                 {"attn_qkv", "attn.c_attn"},
                                 {"attn_output", "attn.c_proj"},
                                 {"ffn_norm", "ln_2"},
                                 {"ffn_up", "mlp.c_fc"},
                                 {"ffn_down", "mlp.c_proj"},
                                 {"output_norm", "ln_f"},
                                 {"output", "lm_head"}};
    return family == DecoderFamily::Llama ? llama : gpt2;
}

std::set<std::string> weightFilesIn(const Path& folder) {
    if (std::filesystem::exists(folder / wholeWeightsName))
        return {wholeWeightsName};
    std::set<std::string> names;
    useConfig(folder / shardIndexName, [&](const Json& index) {
        for (const Json& name : index.at("weight_map"))
            names.insert(name.get<std::string>());
    });
    return names;
}

class HubWeights final : public DecoderWeights {
public:
    HubWeights(const Path& folder, DecoderFamily family, bool isTied, const Progress& progress, bool isLazy)
        : family_(family) {
        const std::set<std::string> files = weightFilesIn(folder);
        for (double done = 0; const std::string& file : files) {
            if (progress)
                progress(done++ / static_cast<double>(files.size()));
            withErrorContext(file, [&] {
                const Path path = fileBeside(folder / "config.json", file);
                rejectKnownWrongFormats(readFileStart(path));
                for (const auto& [name, tensor] : readSafetensors(path, isLazy))
                    tensors_[name.starts_with("model.") || name.starts_with("transformer.")
                                 ? name.substr(name.find('.') + 1)
                                 : name] = tensor;
            });
        }
        // Older files store buffers, which transformers ignores too.
        std::erase_if(tensors_, [&](const auto& entry) {
            const std::string& name = entry.first;
            return name.ends_with(".attn.bias") || name.ends_with(".attn.masked_bias") ||
                   name.ends_with("rotary_emb.inv_freq");
        });
        if (!isTied && !tensors_.contains("lm_head.weight"))
            fail("it lacks the tensor lm_head.weight, which a model that writes text has");
    }

    bool has(const std::string& name) const override { return tensors_.contains(ownNameOf(name)); }

    Tensor vector(const std::string& name, std::int64_t length) override {
        return find(name, {length}).convertedTo(ElementType::F32);
    }

    /// The layers inside GPT-2's blocks store their weights the other way round.
    Matrix product(const std::string& name, std::int64_t inputs, std::int64_t outputs) override {
        if (family_ == DecoderFamily::Gpt2 && name.starts_with("blk."))
            return widened(find(name, {inputs, outputs}), {inputs, outputs}, false);
        return widened(find(name, {outputs, inputs}), {inputs, outputs}, true);
    }

    Matrix table(const std::string& name, std::int64_t rows, std::int64_t width) override {
        return find(name, {rows, width});
    }

    Texts unread() const override {
        Texts names;
        std::ranges::copy_if(tensors_ | std::views::keys, std::back_inserter(names),
                             [this](const std::string& name) { return !read_.contains(name); });
        return names;
    }

private:
    std::string ownNameOf(const std::string& name) const {
        const LayerNames& names = layerNamesOf(family_);
        return join(split(name, '.'), ".",
                    [&](const std::string& part) { return names.contains(part) ? names.at(part) : part; });
    }

    const Tensor& find(const std::string& name, const Extents& extents) {
        const std::string own = ownNameOf(name);
        if (!has(name))
            fail("it lacks the tensor {}", own);
        const Tensor& tensor = tensors_.at(own);
        if (tensor.extents() != extents || !isFloat(tensor.element()) || isLowBit(tensor.element()))
            fail("{}: expected {} floats, got {}", own, toString(extents), toString(tensor.type()));
        read_.insert(own);
        return tensor;
    }

    static Tensor widened(const Tensor& stored, const Extents& extents, bool transposes) {
        if (stored.element() == ElementType::F32 && !transposes)
            return stored;
        return Tensor::deferred({ElementType::F32, toShape(extents)},
                                stored.contentHash() + (transposes ? "transposed" : "f32"),
                                [=](std::byte* data) { widenMatrix(stored.unkept(), transposes, data); });
    }

    DecoderFamily family_;
    NamedTensors tensors_;
    std::set<std::string> read_;
};

void requireSetting(const Json& config, const char* key, const Json& wanted) {
    if (const Json stated = statedOr(config, key, wanted); stated != wanted)
        fail("its {} is {}, and only {} is supported", key, stated.dump(), wanted.dump());
}

/// Llama 3 slows its slow angles down, keeps its fast ones, and blends between.
std::function<float(std::int64_t, float)> rotaryDivisorOf(const Json& rope) {
    const auto kind = statedOr(rope, "rope_type", statedOr<std::string>(rope, "type", "default"));
    if (kind == "default")
        return {};
    if (kind != "linear" && kind != "llama3")
        fail("its rotary embedding is scaled by {}, which is not supported", kind);
    const auto factor = rope.at("factor").get<float>();
    if (kind == "linear")
        return [factor](std::int64_t, float) { return factor; };
    return [factor, low = rope.at("low_freq_factor").get<float>(),
            high = rope.at("high_freq_factor").get<float>(),
            context = rope.at("original_max_position_embeddings").get<float>()](std::int64_t, float angle) {
        const float turns = context * angle / (2 * std::numbers::pi_v<float>);
        const float kept = std::clamp((turns - low) / (high - low), 0.F, 1.F);
        return 1 / ((1 - kept) / factor + kept);
    };
}

DecoderSizes llamaSizesIn(const Json& config, const std::string& type) {
    requireSetting(config, "hidden_act", "silu");
    requireSetting(config, "partial_rotary_factor", 1);
    if (type.starts_with("qwen"))
        requireSetting(config, "use_sliding_window", false);
    for (const Json& kind : statedOr(config, "layer_types", Json::array())) {
        if (type == "mistral" || kind != "full_attention")
            fail("its layer_types are not supported");
    }
    Json rope = statedOr(config, "rope_scaling", Json::object());
    if (rope.empty())
        rope = statedOr(config, "rope_parameters", Json::object());
    requireSetting(rope, "partial_rotary_factor", 1);
    DecoderSizes sizes{.family = DecoderFamily::Llama,
                       .layers = config.at("num_hidden_layers"),
                       .width = config.at("hidden_size"),
                       .hiddenWidth = config.at("intermediate_size"),
                       .heads = config.at("num_attention_heads"),
                       .vocabulary = config.at("vocab_size"),
                       .context = config.at("max_position_embeddings"),
                       .window = type == "mistral"
                                     ? statedOr<std::int64_t>(config, "sliding_window",
                                                              config.contains("sliding_window") ? 0 : 4096)
                                     : 0,
                       .epsilon = statedOr(config, "rms_norm_eps", 1e-6F),
                       .rotaryBase = statedOr(rope, "rope_theta", statedOr(config, "rope_theta", 10'000.0)),
                       .rotaryDivisor = rotaryDivisorOf(rope)};
    sizes.cacheHeads = statedOr(config, "num_key_value_heads", sizes.heads);
    sizes.headWidth = statedOr<std::int64_t>(
        config, "head_dim", type == "qwen3" ? 128 : sizes.width / std::max<std::int64_t>(sizes.heads, 1));
    return sizes;
}

DecoderSizes gpt2SizesIn(const Json& config) {
    requireSetting(config, "activation_function", "gelu_new");
    requireSetting(config, "scale_attn_weights", true);
    requireSetting(config, "scale_attn_by_inverse_layer_idx", false);
    const auto width = config.at("n_embd").get<std::int32_t>();
    const auto heads = config.at("n_head").get<std::int32_t>();
    return {.family = DecoderFamily::Gpt2,
            .layers = config.at("n_layer"),
            .width = width,
            .hiddenWidth = statedOr(config, "n_inner", std::int64_t{4} * width),
            .heads = heads,
            .cacheHeads = heads,
            .headWidth = width / std::max(heads, 1),
            .vocabulary = config.at("vocab_size"),
            .context = config.at("n_positions"),
            .epsilon = statedOr(config, "layer_norm_epsilon", 1e-5F)};
}

} // namespace

bool isHubFolder(const Path& folder) {
    std::error_code ignored;
    const auto has = [&](const char* name) {
        return std::filesystem::is_regular_file(folder / name, ignored);
    };
    return has("config.json") && (has(wholeWeightsName) || has(shardIndexName));
}

Model readHubFolder(const Path& folder, const Progress& progress, bool isLazy) {
    DecoderSizes sizes;
    bool isTied = false;
    useConfig(folder / "config.json", [&](const Json& config) {
        const auto type = config.at("model_type").get<std::string>();
        if (std::ranges::count(Texts{"llama", "mistral", "qwen2", "qwen3", "gpt2"}, type) == 0)
            fail("its architecture, {}, is not one of llama, mistral, qwen2, qwen3 and gpt2; export it to "
                 "ONNX",
                 type);
        if (config.contains("quantization_config"))
            fail("its weights are quantised for another library; use the original, or a GGUF file");
        requireSetting(config, "is_causal", true);
        sizes = type == "gpt2" ? gpt2SizesIn(config) : llamaSizesIn(config, type);
        isTied = statedOr(config, "tie_word_embeddings", type == "gpt2");
    });
    HubWeights weights(folder, sizes.family, isTied, progress, isLazy);
    return {buildDecoder(sizes, weights)};
}

} // namespace ty
