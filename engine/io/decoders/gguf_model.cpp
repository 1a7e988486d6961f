#include "engine/formats/gguf_types.h"
#include "engine/formats/json.h"
#include "engine/io/decoders/decoder_files.h"
#include "engine/io/decoders/decoder_graph.h"

#include <algorithm>

namespace ty {
namespace {

/// One tensor in the file. It is read anew for each of its parts, a few blocks at a time.
struct StoredTensor {
    Path path;
    std::string revision;
    std::uint64_t offset;
    const GgufType* type;
    Extents extents;

    std::int64_t blocks() const { return elementCount(extents) / type->blockLength; }

    void read(std::int64_t firstBlock, std::span<std::byte> target) const {
        withErrorContext(path.string(), [&] {
            readFilePart(path, offset + firstBlock * type->blockBytes, target);
            if (revisionOf(path) != revision)
                fail("it changed while it was being read");
        });
    }

    Tensor floats() const {
        return {type->floats.value_or(ElementType::F32), extents, [this](std::byte* data) {
                    read(0, {data, static_cast<std::size_t>(blocks() * type->blockBytes)});
                }};
    }

    template <class Visit>
    void forEachBlock(const Visit& visit) const {
        constexpr std::int64_t bytesAtOnce = 1 << 17;
        std::vector<std::uint8_t> bytes;
        for (std::int64_t first = 0, all = blocks(); first < all;
             first += std::ssize(bytes) / type->blockBytes) {
            bytes.resize(std::min(bytesAtOnce / type->blockBytes, all - first) * type->blockBytes);
            read(first, std::as_writable_bytes(std::span(bytes)));
            for (std::int64_t at = 0; at < std::ssize(bytes); at += type->blockBytes)
                visit(&bytes[at]);
        }
    }

    /// Codes that are widened to 8 bits keep their middle one for zero.
    void writeCodes(std::int64_t bits, std::uint8_t* target) const {
        constexpr std::int64_t run = 32;
        const int added = bits == type->bits || type->hasZeroPoints ? 0 : 128 - 8;
        std::array<std::uint8_t, 256> codes{};
        forEachBlock([&](const std::uint8_t* block) {
            type->readCodes(block, codes.data());
            for (std::int64_t first = 0; first < type->blockLength; first += run, target += run * bits / 8) {
                const std::uint8_t* __restrict from = codes.data() + first;
                std::uint8_t* __restrict to = target;
                for (std::int64_t at = 0; bits == 8 && at < run; ++at)
                    to[at] = static_cast<std::uint8_t>(from[at] + added);
                for (std::int64_t at = 0; bits == 4 && at < run / 2; ++at)
                    to[at] = static_cast<std::uint8_t>(from[2 * at] | from[2 * at + 1] << 4);
            }
        });
    }

    void writeGroups(float GgufType::Group::* part, float* target) const {
        const std::int64_t groups = type->blockLength / type->groupLength;
        forEachBlock([&](const std::uint8_t* block) {
            for (int group = 0; group < groups; ++group)
                *target++ = type->readGroup(block, group).*part;
        });
    }
};

class GgufWeights final : public DecoderWeights {
public:
    GgufWeights(const Path& path, const GgufHeader& header, const Progress& progress, bool isLazy)
        : path_(realPath(path)), header_(header), progress_(progress), isLazy_(isLazy) {}

    bool has(const std::string& name) const override { return header_.tensors.contains(name); }

    Tensor vector(const std::string& name, std::int64_t length) override {
        const StoredTensor stored = find(name, {length});
        if (!stored.type->floats)
            fail("{}: a vector cannot be in {}", name, stored.type->name);
        return stored.floats().convertedTo(ElementType::F32);
    }

    Matrix product(const std::string& name, std::int64_t inputs, std::int64_t outputs) override {
        const StoredTensor stored = find(name, {outputs, inputs});
        return stored.type->floats ? transposedFloatsOf(stored) : blocksOf(stored, stored.type->bits);
    }

    Matrix table(const std::string& name, std::int64_t rows, std::int64_t width) override {
        const StoredTensor stored = find(name, {rows, width});
        return stored.type->floats ? Matrix(stored.floats()) : blocksOf(stored, 8);
    }

    Texts unread() const override {
        Texts names;
        std::ranges::copy_if(header_.tensors | std::views::keys, std::back_inserter(names),
                             [this](const std::string& name) { return !read_.contains(name); });
        return names;
    }

private:
    StoredTensor find(const std::string& name, const Extents& extents) {
        if (!has(name))
            fail("it lacks the tensor {}", name);
        read_.insert(name);
        if (progress_)
            progress_(static_cast<double>(read_.size()) / static_cast<double>(header_.tensors.size()));
        return withErrorContext(name, [&] {
            const GgufTensor& entry = header_.tensors.at(name);
            const StoredTensor stored{path_, revision_, entry.offset, &GgufType::withCode(entry.type),
                                      extents};
            if (entry.extents != extents || extents.back() % stored.type->blockLength != 0)
                fail("expected {} in whole blocks, got {} in {}", toString(extents), toString(entry.extents),
                     stored.type->name);
            if (entry.offset + stored.blocks() * stored.type->blockBytes > std::filesystem::file_size(path_))
                fail("the file is cut short before its end");
            return stored;
        });
    }

    Tensor partOf(const StoredTensor& stored, std::string_view part, ElementType element,
                  const Extents& extents, const std::function<void(std::byte*)>& fill) const {
        if (!isLazy_)
            return {element, extents, fill};
        return Tensor::deferred(
            {element, toShape(extents)},
            std::format("{} {} {} {} {}", path_.string(), revision_, stored.offset, stored.type->name, part),
            fill);
    }

    Matrix transposedFloatsOf(const StoredTensor& stored) const {
        return partOf(stored, "transposed", ElementType::F32, {stored.extents[1], stored.extents[0]},
                      [=](std::byte* data) { widenMatrix(stored.floats(), true, data); });
    }

    Matrix blocksOf(const StoredTensor& stored, std::int64_t bits) const {
        const std::int64_t length = stored.type->groupLength;
        const Extents groups{stored.extents[0], stored.extents[1] / length};
        const auto ofGroups = [&](std::string_view name, float GgufType::Group::* part) {
            return partOf(stored, name, ElementType::F32, groups,
                          [=](std::byte* data) { stored.writeGroups(part, reinterpret_cast<float*>(data)); });
        };
        BlockMatrix matrix{
            partOf(stored, "codes", ElementType::U8, {groups[0], groups[1], length * bits / 8},
                   [=](std::byte* data) { stored.writeCodes(bits, reinterpret_cast<std::uint8_t*>(data)); }),
            ofGroups("scales", &GgufType::Group::scale),
            {},
            bits,
            length};
        if (stored.type->hasZeroPoints)
            matrix.zeroPoints = ofGroups("zero points", &GgufType::Group::zeroPoint);
        return matrix;
    }

    Path path_;
    std::string revision_ = revisionOf(path_);
    const GgufHeader& header_;
    const Progress& progress_;
    bool isLazy_;
    std::set<std::string> read_;
};

void takeRotary(DecoderSizes& sizes, const GgufHeader& header, const std::string& prefix,
                GgufWeights& weights) {
    const auto scaling = header.get<std::string>(prefix + "rope.scaling.type", "linear");
    if (scaling != "linear" && scaling != "none")
        fail("its rotary embedding is scaled by {}, which is not supported", scaling);
    if (header.get<std::int64_t>(prefix + "rope.dimension_count", sizes.headWidth) != sizes.headWidth)
        fail("it rotates only a part of each head, which is not supported");
    if (header.get<double>(prefix + "rope.scaling.attn_factor", 1) != 1)
        fail("it scales its rotary embedding by an attn_factor, which is not supported");
    sizes.rotaryBase = header.get<double>(prefix + "rope.freq_base", 10'000);

    const double stated = header.get<double>(prefix + "rope.scaling.factor",
                                             header.get<double>(prefix + "rope.scale_linear", 0));
    const auto factor = static_cast<float>(stated == 0 || scaling == "none" ? 1 : stated);
    std::optional<Tensor> ofPairs;
    if (weights.has("rope_freqs.weight"))
        ofPairs = weights.vector("rope_freqs.weight", sizes.headWidth / 2);
    sizes.rotaryDivisor = [=](std::int64_t pair, float) {
        return factor * static_cast<float>(ofPairs ? ofPairs->at(pair) : 1);
    };
}

DecoderSizes sizesInGguf(const GgufHeader& header, GgufWeights& weights) {
    const auto architecture = header.get<std::string>("general.architecture");
    if (std::ranges::count(Texts{"llama", "qwen2", "qwen3", "gpt2"}, architecture) == 0)
        fail("its architecture, {}, is not supported; llama, qwen2, qwen3 and gpt2 are", architecture);
    const std::string prefix = architecture + ".";
    const auto count = [&](const char* key, std::optional<std::int64_t> fallback = {}) {
        return header.get<std::int64_t>(prefix + key, fallback);
    };
    if (count("attention.causal", 1) == 0)
        fail("its attention is not causal, which is not supported");
    if (count("expert_count", 0) > 0)
        fail("it is a mixture of experts, which is not supported");
    const auto embedding = header.tensors.find("token_embd.weight");
    if (embedding == header.tensors.end() || embedding->second.extents.empty())
        fail("it lacks the tensor token_embd.weight");

    const bool isGpt2 = architecture == "gpt2";
    DecoderSizes sizes{
        .family = isGpt2 ? DecoderFamily::Gpt2 : DecoderFamily::Llama,
        .layers = count("block_count"),
        .width = count("embedding_length"),
        .hiddenWidth = count("feed_forward_length"),
        .heads = count("attention.head_count"),
        .cacheHeads = count("attention.head_count_kv", count("attention.head_count")),
        .vocabulary = embedding->second.extents[0],
        .context = count("context_length"),
        .epsilon = static_cast<float>(header.get<double>(
            prefix + (isGpt2 ? "attention.layer_norm_epsilon" : "attention.layer_norm_rms_epsilon"))),
        .rotatesNeighbours = architecture == "llama"};
    sizes.headWidth = count("attention.key_length", sizes.width / std::max<std::int64_t>(sizes.heads, 1));
    if (!isGpt2)
        takeRotary(sizes, header, prefix, weights);
    return sizes;
}

GenerationSettings generationSettingsIn(const GgufHeader& header, std::int64_t context) {
    const auto tokens = header.get<Texts>("tokenizer.ggml.tokens", Texts());
    const auto idOf = [&](std::string_view kind) {
        return header.get<std::int64_t>(std::format("tokenizer.ggml.{}_token_id", kind), -1);
    };
    const auto textOf = [&](std::int64_t id) {
        return id >= 0 && id < std::ssize(tokens) ? validUtf8(tokens[id]) : "";
    };
    GenerationSettings settings{{idOf("eos"), idOf("eot"), idOf("eom")},
                                context,
                                validUtf8(header.get<std::string>("tokenizer.chat_template", "")),
                                {{"bos_token", textOf(idOf("bos"))},
                                 {"eos_token", textOf(idOf("eos"))},
                                 {"unk_token", textOf(idOf("unknown"))},
                                 {"pad_token", textOf(idOf("padding"))}}};
    // A file names one end token, where its model may have several. These end a turn or a text in their
    // families.
    for (const char* spelling :
         {"<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|im_end|>", "<|endoftext|>"})
        settings.endTokens.push_back(std::ranges::find(tokens, spelling) - tokens.begin());
    std::erase_if(settings.endTokens, [&, seen = std::set<std::int64_t>()](std::int64_t id) mutable {
        return textOf(id).empty() || !seen.insert(id).second;
    });
    return settings;
}

} // namespace

Model readGgufModel(const Path& path, const Progress& progress, bool isLazy) {
    const GgufHeader header = readGgufHeader(path);
    if (header.get<std::int64_t>("split.count", 1) > 1)
        fail("it is one of several parts; join them with llama-gguf-split --merge");
    GgufWeights weights(path, header, progress, isLazy);
    const DecoderSizes sizes = sizesInGguf(header, weights);

    Model model{buildDecoder(sizes, weights)};
    addGenerationSettings(model.metadata, generationSettingsIn(header, sizes.context));
    model.graph.update(model.graph.findNode("input_ids")->id, [&](Node& ids) {
        try {
            ids.attributes["tokenizer"] = bytesAsTensor(tokenizerJsonOf(header));
            ids.attributes["max_tokens"] = sizes.context;
        } catch (const Error& error) {
            ids.attributes["doubt"] = validUtf8(error.what()); // The model still runs on ids.
        }
    });
    return model;
}

} // namespace ty
