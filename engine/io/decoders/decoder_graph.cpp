#include "engine/io/decoders/decoder_graph.h"

#include "engine/core/halves.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/os/thread_team.h"
#include "engine/ir/appending.h"
#include "engine/kernels/parts.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/decoder_layers.h"

#include <cmath>

namespace ty {
namespace {

void requirePlausible(const DecoderSizes& sizes) {
    constexpr std::int64_t mostAngles = std::int64_t{1} << 26;
    for (const auto& [name, size, most] : {std::tuple{"layers", sizes.layers, 1 << 10},
                                           {"features", sizes.width, 1 << 20},
                                           {"features in a feed-forward network", sizes.hiddenWidth, 1 << 20},
                                           {"heads", sizes.heads, 1 << 10},
                                           {"heads of keys", sizes.cacheHeads, 1 << 10},
                                           {"features in a head", sizes.headWidth, 1 << 10},
                                           {"tokens in its vocabulary", sizes.vocabulary, 1 << 21},
                                           {"tokens of context", sizes.context, 1 << 20}}) {
        if (size < 1 || size > most)
            fail("it has {} {}, and from 1 to {} are supported", size, name, formatCount(most));
    }
    if (sizes.context * sizes.headWidth / 2 > mostAngles)
        fail("its context needs more than {} rotary angles", formatCount(mostAngles));
}

template <class Stored>
void copyAsFloats(const Tensor& matrix, bool transposes, float* to, const auto& widened) {
    constexpr std::int64_t rowsAtOnce = 16; // A cache line of the transposed matrix.
    const std::span<const Stored> from = matrix.values<Stored>();
    const std::int64_t rows = transposes ? matrix.extents()[0] : 1;
    const std::int64_t columns = matrix.size() / rows;
    forEachTask(kernels::partsOf(rows, rowsAtOnce), defaultThreads(), [&](std::int64_t task, int) {
        for (std::int64_t column = 0; column < columns; ++column) {
            for (std::int64_t row = task * rowsAtOnce; row < std::min((task + 1) * rowsAtOnce, rows); ++row)
                to[column * rows + row] = widened(from[row * columns + column]);
        }
    });
}

class DecoderBuilder {
public:
    DecoderBuilder(const DecoderSizes& sizes, DecoderWeights& weights) : sizes_(sizes), weights_(weights) {}

    Graph run() && {
        const Shape tokens{Dim::named("batch_size"), Dim::named("sequence_length")};
        const Source ids = input("input_ids", tokens, "i64");
        Source stream = lookUp("token_embd", ids, sizes_.vocabulary);
        if (!isLlama())
            stream =
                add("positioned", "Add",
                    {stream, lookUp("position_embd", input("position_ids", tokens, "i64"), sizes_.context)});
        const NodeId logits = add("logits", own::output, {}).node;

        const Shape past{tokens[0], sizes_.cacheHeads, Dim::named("past_sequence_length"), sizes_.headWidth};
        for (std::int64_t layer = 0; layer < sizes_.layers; ++layer) {
            const std::array cache{input(std::format("past_key_values.{}.key", layer), past, "f32"),
                                   input(std::format("past_key_values.{}.value", layer), past, "f32")};
            if (layer == 0)
                addPositions(ids, cache[0]);
            scope_ = std::format("blk.{}.", layer);
            stream = add("attn_sum", "Add",
                         {stream, attention(norm("attn_norm", stream, sizes_.width), cache, layer)});
            stream = add("ffn_sum", "Add", {stream, feedForward(norm("ffn_norm", stream, sizes_.width))});
            scope_.clear();
        }
        stream = norm("output_norm", stream, sizes_.width);
        const std::string head = weights_.has("output.weight") ? "output" : "token_embd";
        graph_.connect({logits, 0}, product("output", head, stream, sizes_.width, sizes_.vocabulary));
        return std::move(graph_);
    }

private:
    bool isLlama() const { return sizes_.family == DecoderFamily::Llama; }

    /// The node of blk.3.attn_q is /blk.3/attn_q.
    Value add(const std::string& name, OperatorName op, std::vector<Source> inputs,
              Attributes attributes = {}) {
        return appendNode(
            graph_, scope_.empty() ? name : std::format("/{}/{}", scope_.substr(0, scope_.size() - 1), name),
            definitionNamed(builtinOperators(), op), std::move(inputs), std::move(attributes));
    }

    Source input(const std::string& name, const Shape& shape, const std::string& type) {
        return add(name, own::input, {}, {{"shape", shape}, {"type", type}});
    }

    Source bound(const std::string& name, const Tensor& tensor, WeightRole role = WeightRole::Constant) {
        return bindShared(graph_, name, tensor, role);
    }

    Source list(const Integers& values) {
        return bound("list_" + join(values, "_", [](std::int64_t value) { return std::to_string(value); }),
                     Tensor::fromIntegers(values));
    }

    Source vector(const std::string& name, std::int64_t length) {
        return bound(scope_ + name, weights_.vector(scope_ + name, length), WeightRole::Trainable);
    }

    Source biasOf(const std::string& layer, std::int64_t length) {
        return weights_.has(scope_ + layer + ".bias") ? vector(layer + ".bias", length) : Source();
    }

    Source lookUp(const std::string& name, const Source& ids, std::int64_t rows) {
        const DecoderWeights::Matrix table = weights_.table(name + ".weight", rows, sizes_.width);
        if (const auto* floats = std::get_if<Tensor>(&table)) {
            const Source found =
                add(name, "Gather", {bound(name + ".weight", *floats, WeightRole::Trainable), ids});
            return floats->element() == ElementType::F32
                       ? found
                       : add(name + "_floats", "Cast", {found},
                             {{"to", std::int64_t{traitsOf(ElementType::F32).onnxCode}}});
        }

        return appendBlockLookUp(graph_, name, std::get<BlockMatrix>(table), ids, 2);
    }

    Source product(const std::string& name, const std::string& stored, const Source& x, std::int64_t inputs,
                   std::int64_t outputs) {
        const std::string path = scope_ + stored;
        const DecoderWeights::Matrix matrix = weights_.product(path + ".weight", inputs, outputs);
        const Source bias = biasOf(name, outputs);
        if (const auto* floats = std::get_if<Tensor>(&matrix)) {
            const Source sums =
                add(name, "MatMul", {x, bound(scope_ + name + ".weight", *floats, WeightRole::Trainable)});
            return bias == Source() ? sums : add(name + "_bias", "Add", {sums, bias});
        }
        const Value sums = add(name, "MatMul", {x});
        makeBlockProduct(graph_, sums.node, path, std::get<BlockMatrix>(matrix), inputs, bias);
        return sums;
    }

    Source linear(const std::string& name, const Source& x, std::int64_t inputs, std::int64_t outputs) {
        return product(name, name, x, inputs, outputs);
    }

    Source norm(const std::string& name, const Source& x, std::int64_t width) {
        const Source scale = vector(name + ".weight", width);
        if (isLlama())
            return add(name, "RMSNormalization", {x, scale}, {{"epsilon", sizes_.epsilon}});
        return add(name, "LayerNormalization", {x, scale, vector(name + ".bias", width)},
                   {{"epsilon", sizes_.epsilon}});
    }

    /// Each sample's tokens follow the whole of the cache.
    void addPositions(const Source& ids, const Source& cache) {
        const auto sizeOf = [&](const std::string& name, const Source& value, std::int64_t axis) {
            return add("positions/" + name, "Shape", {value}, {{"start", axis}, {"end", axis + 1}});
        };
        const Attributes toI32{{"to", std::int64_t{6}}};
        const Source total = add("positions/total", "Add", {sizeOf("new", ids, 1), sizeOf("past", cache, 2)});
        const Source last = add("positions/last", "Sub", {total, list({1})});
        lastPositions_ = add("positions/seqlens_k", "Cast",
                             {add("positions/each", "Expand", {last, sizeOf("batch", ids, 0)})}, toI32);
        totalLength_ = add("positions/total_sequence_length", "Cast", {total}, toI32);
    }

    /// The angles are rounded to f32 as they are in transformers, since far positions would show a
    /// difference.
    Source rotaryTable(const std::string& name, double (*function)(double)) {
        if (!graph_.weights().contains(name)) {
            Reals steps(sizes_.headWidth / 2);
            for (std::int64_t pair = 0; pair < std::ssize(steps); ++pair) {
                const float angle =
                    1 / std::pow(static_cast<float>(sizes_.rotaryBase),
                                 static_cast<float>(2 * pair) / static_cast<float>(sizes_.headWidth));
                steps[pair] = sizes_.rotaryDivisor ? angle / sizes_.rotaryDivisor(pair, angle) : angle;
            }
            bound(name, Tensor::generate(ElementType::F32, {sizes_.context, std::ssize(steps)},
                                         [&](std::int64_t at) {
                                             const auto [position, pair] = std::div(at, std::ssize(steps));
                                             return function(static_cast<float>(position) * steps[pair]);
                                         }));
        }
        return Binding{name};
    }

    Source headsOf(const std::string& name, const Source& x, std::int64_t heads) {
        Source projected = linear(name, x, sizes_.width, heads * sizes_.headWidth);
        if (!weights_.has(scope_ + name + "_norm.weight"))
            return projected;
        const Source apart =
            add(name + "_heads", "Reshape", {projected, list({0, 0, heads, sizes_.headWidth})});
        return add(name + "_joined", "Reshape",
                   {norm(name + "_norm", apart, sizes_.headWidth), list({0, 0, heads * sizes_.headWidth})});
    }

    Source attention(const Source& x, const std::array<Source, 2>& cache, std::int64_t layer) {
        std::vector<Source> ports{{}, {}, {}, cache[0], cache[1], lastPositions_, totalLength_};
        Attributes attributes{{"num_heads", sizes_.heads}, {"kv_num_heads", sizes_.cacheHeads}};
        if (sizes_.window > 0)
            attributes["local_window_size"] = sizes_.window;
        if (isLlama()) {
            ports[0] = headsOf("attn_q", x, sizes_.heads);
            ports[1] = headsOf("attn_k", x, sizes_.cacheHeads);
            ports[2] = headsOf("attn_v", x, sizes_.cacheHeads);
            ports.push_back(rotaryTable("cos_cache", std::cos));
            ports.push_back(rotaryTable("sin_cache", std::sin));
            attributes["do_rotary"] = std::int64_t{1};
            attributes["rotary_interleaved"] = std::int64_t{sizes_.rotatesNeighbours ? 1 : 0};
        } else {
            ports[0] = linear("attn_qkv", x, sizes_.width, 3 * sizes_.width);
        }
        const NodeId id = add("attention", ops::cached_attention::name, ports, attributes).node;

        const std::string scope = std::exchange(scope_, {});
        add(std::format("present.{}.key", layer), own::output, {Value{id, 1}});
        add(std::format("present.{}.value", layer), own::output, {Value{id, 2}});
        scope_ = scope;
        return linear("attn_output", Value{id, 0}, sizes_.heads * sizes_.headWidth, sizes_.width);
    }

    Source feedForward(const Source& x) {
        Source hidden = linear(isLlama() ? "ffn_gate" : "ffn_up", x, sizes_.width, sizes_.hiddenWidth);
        if (isLlama()) {
            hidden = add("silu", "Mul", {hidden, add("sigmoid", "Sigmoid", {hidden})});
            hidden = add("gated", "Mul", {linear("ffn_up", x, sizes_.width, sizes_.hiddenWidth), hidden});
        } else {
            hidden = add("gelu", "Gelu", {hidden}, {{"approximate", std::string("tanh")}});
        }
        return linear("ffn_down", hidden, sizes_.hiddenWidth, sizes_.width);
    }

    const DecoderSizes& sizes_;
    DecoderWeights& weights_;
    Graph graph_;
    std::string scope_; ///< What the names of the present layer's weights start with.
    Source lastPositions_;
    Source totalLength_;
};

} // namespace

Graph buildDecoder(const DecoderSizes& sizes, DecoderWeights& weights) {
    requirePlausible(sizes);
    Graph graph = DecoderBuilder(sizes, weights).run();
    if (const Texts unread = weights.unread(); !unread.empty())
        fail("its tensor {} belongs to a variant of the architecture that is not supported", unread.front());
    return graph;
}

void widenMatrix(const Tensor& stored, bool transposes, std::byte* target) {
    auto* to = reinterpret_cast<float*>(target);
    if (stored.element() == ElementType::BF16)
        copyAsFloats<std::uint16_t>(stored, transposes, to, [](auto code) { return floatOfBf16(code); });
    else if (stored.element() == ElementType::F16)
        copyAsFloats<std::uint16_t>(stored, transposes, to, [](auto code) { return floatOfF16(code); });
    else
        copyAsFloats<float>(stored.convertedTo(ElementType::F32), transposes, to, std::identity());
}

} // namespace ty
