#include "engine/ops/common/decoder_layers.h"
#include "engine/ops/common/rules.h"
#include "engine/ops/families.h"

#include <cmath>
#include <numeric>

namespace ty::ops {
namespace cached_attention {
namespace {

/// Without a key, the query holds each token's queries, keys and values side by side.
std::int64_t headsInQuery(const NodeContext& context) {
    return context.integer("num_heads") + (context.has(Key) ? 0 : 2 * context.integer("kv_num_heads"));
}

void requireType(const NodeContext& context, int port, const TensorType& wanted) {
    const std::string& role = context.definition().inputName(port);
    if (!context.has(port))
        failAt(port, "{} is not connected", role);
    if (context.element(port) != wanted.element ||
        !std::ranges::equal(context.shape(port), wanted.shape, std::not_fn(&Dim::conflictsWith)))
        failAt(port, "its {} must be {}, not {}", role, toString(wanted), toString(context.type(port)));
}

std::int64_t checkedWidth(const NodeContext& context) {
    constexpr std::int64_t mostHeads = 1 << 16;
    const std::int64_t heads = positive(context, "num_heads");
    if (heads > mostHeads || heads % positive(context, "kv_num_heads") != 0)
        fail("its {} heads of queries cannot share {} of keys", heads, context.integer("kv_num_heads"));
    requireType(context, Query, {ElementType::F32, Shape(3)});
    const std::int64_t features = fixedSize(context, 2, "features");
    if (features == 0 || features % headsInQuery(context) != 0)
        failAt(Query, "{} features cannot be divided among {} heads", features, headsInQuery(context));
    return features / headsInQuery(context);
}

Dim totalLengthOf(const NodeContext& context) {
    if (context.element(TotalLength) != ElementType::I32 || product(context.shape(TotalLength)) != Dim(1))
        failAt(TotalLength, "its total length must be one i32, not {}", toString(context.type(TotalLength)));
    const Dim total = context.elements(TotalLength)[0];
    if (total.number().value_or(0) < 0)
        failAt(TotalLength, "its total length is negative");
    return total;
}

void checkRotary(const NodeContext& context, std::int64_t width) {
    requireType(context, Cosines, {ElementType::F32, Shape(2)});
    requireType(context, Sines, context.type(Cosines));
    if (const Dim pairs = context.shape(Cosines)[1]; pairs.isKnown() && pairs.size() > width / 2)
        failAt(Cosines, "a head of {} has no {} pairs to rotate", width, pairs.size());
}

std::vector<TensorType> infer(const NodeContext& context) {
    const std::int64_t width = checkedWidth(context);
    const std::int64_t cacheHeads = context.integer("kv_num_heads");
    const Shape& query = context.shape(Query);
    if (context.real("softcap") != 0 || context.integer("smooth_softmax") == 1)
        fail("softcap and smooth_softmax are not supported");
    if (context.node().outputCount() > weightsPort && context.integer("qk_output") != afterSoftmax)
        fail("it can give its weights only after the softmax, for which qk_output must be {}", afterSoftmax);
    if (context.has(Key) || context.has(Value)) {
        for (const int port : {Key, Value})
            requireType(context, port, {ElementType::F32, {query[0], query[1], cacheHeads * width}});
    }
    TensorType cache{ElementType::F32, {query[0], cacheHeads, Dim(), width}};
    requireType(context, PastKey, cache);
    cache.shape[2] = context.shape(PastKey)[2];
    requireType(context, PastValue, cache);
    if (context.element(LastPositions) != ElementType::I32 ||
        product(context.shape(LastPositions)).conflictsWith(query[0]))
        failAt(LastPositions, "it needs one i32 position for each sample, not {}",
               toString(context.type(LastPositions)));
    if (context.flag("do_rotary"))
        checkRotary(context, width);

    cache.shape[2] = maximum(cache.shape[2], totalLengthOf(context));
    return {{ElementType::F32, {query[0], query[1], context.integer("num_heads") * width}},
            cache,
            cache,
            {ElementType::F32, {query[0], context.integer("num_heads"), query[1], cache.shape[2]}}};
}

void attend(const kernels::CachedAttentionSizes& sizes, const float* query, const float* keys,
            const float* values, std::span<double> weights, float* result) {
    for (std::int64_t key = 0; double& weight : weights)
        weight =
            sizes.scale * std::inner_product(query, query + sizes.width, keys + key++ * sizes.width, 0.0);
    const double largest = std::ranges::max(weights);
    std::ranges::transform(weights, weights.begin(), [&](double score) { return std::exp(score - largest); });
    std::ranges::transform(
        weights, weights.begin(),
        [total = std::reduce(weights.begin(), weights.end())](double weight) { return weight / total; });
    for (std::int64_t at = 0; at < sizes.width; ++at) {
        double sum = 0;
        for (std::int64_t key = 0; const double weight : weights)
            sum += weight * values[key++ * sizes.width + at];
        result[at] = static_cast<float>(sum);
    }
}

Kernel kernel(const NodeContext& context) {
    const kernels::CachedAttentionSizes sizes = sizesOf(context);
    return [sizes, query = std::vector<float>(sizes.width),
            weights = std::vector<double>(sizes.presentRoom)](const KernelBuffers& buffers) mutable {
        const kernels::CachedAttentionOperands operands = operandsIn(sizes, buffers.inputs, buffers);
        for (std::int64_t sample = 0; sample < sizes.batch; ++sample) {
            const std::int64_t start = appendToCache(sizes, operands, sample);
            for (std::int64_t task = 0; task < sizes.tokens * sizes.heads; ++task) {
                const auto [token, head] = std::div(task, sizes.heads);
                const std::int64_t row = sample * sizes.tokens + token;
                const std::int64_t first = sizes.firstKeyFor(start + token);
                const std::int64_t plane =
                    sample * sizes.cacheHeads + head / (sizes.heads / sizes.cacheHeads);
                const std::int64_t offset = (plane * sizes.presentRoom + first) * sizes.width;
                copyRotated(sizes, operands, start + token, operands.queries.at(row, head * sizes.width),
                            query.data());
                const std::span seen = std::span(weights).first(start + token + 1 - first);
                attend(sizes, query.data(), operands.presentKeys + offset, operands.presentValues + offset,
                       seen, operands.result + (row * sizes.heads + head) * sizes.width);
                if (auto* shown = buffers.out<float>(weightsPort)) {
                    shown += ((sample * sizes.heads + head) * sizes.tokens + token) * sizes.presentRoom;
                    std::fill_n(shown, sizes.presentRoom, 0.F);
                    std::ranges::transform(seen, shown + first,
                                           [](double weight) { return static_cast<float>(weight); });
                }
            }
        }
    };
}

/// For a cache that the new tokens fill.
double flops(const NodeContext& context) {
    const kernels::CachedAttentionSizes sizes = sizesOf(context);
    const double keys = static_cast<double>(sizes.presentRoom) - static_cast<double>(sizes.tokens - 1) / 2;
    return 4 * std::max(keys, 0.0) * static_cast<double>(elementCount(context.outputExtents()));
}

} // namespace

kernels::CachedAttentionSizes sizesOf(const NodeContext& context) {
    const Extents query = context.extents(Query);
    const std::int64_t width = query[2] / headsInQuery(context);
    const std::int64_t total = totalLengthOf(context).size();
    const Extents angles = context.flag("do_rotary") ? context.extents(Cosines) : Extents(2);
    const float scale = context.real("scale");
    return {.batch = query[0],
            .tokens = query[1],
            .heads = context.integer("num_heads"),
            .cacheHeads = context.integer("kv_num_heads"),
            .width = width,
            .isPacked = !context.has(Key),
            .pastRoom = context.extents(PastKey)[2],
            .presentRoom = std::max(context.extents(PastKey)[2], total),
            .isFirstPrompt = query[1] == total,
            .window = std::max<std::int64_t>(context.integer("local_window_size"), 0),
            .scale = scale != 0 ? scale : 1 / std::sqrt(static_cast<float>(width)),
            .rotatedPairs = angles[1],
            .positions = angles[0],
            .pairsNeighbours = context.flag("rotary_interleaved")};
}

kernels::CachedAttentionOperands operandsIn(const kernels::CachedAttentionSizes& sizes,
                                            std::span<const std::byte* const> inputs,
                                            const KernelBuffers& results) {
    const auto floats = [&](std::size_t port) {
        return port < inputs.size() ? reinterpret_cast<const float*>(inputs[port]) : nullptr;
    };
    const std::int64_t wide = sizes.heads * sizes.width;
    const std::int64_t narrow = sizes.cacheHeads * sizes.width;
    const kernels::Rows<const float> queries{floats(Query), wide + (sizes.isPacked ? 2 * narrow : 0)};
    return {queries,
            sizes.isPacked ? queries.from(0, wide) : kernels::Rows<const float>{floats(Key), narrow},
            sizes.isPacked ? queries.from(0, wide + narrow)
                           : kernels::Rows<const float>{floats(Value), narrow},
            floats(PastKey),
            floats(PastValue),
            reinterpret_cast<const std::int32_t*>(inputs[LastPositions]),
            floats(Cosines),
            floats(Sines),
            results.out<float>(0),
            results.out<float>(1),
            results.out<float>(2)};
}

} // namespace cached_attention

void addCachedAttention(Registry& registry) {
    using cached_attention::name;
    const auto table = [](const char* port) {
        return optionalPort(parameterPort(port, WeightRole::Constant));
    };
    registry.add({
        .type = std::string(name.type),
        .domain = std::string(name.domain),
        .opsets = {.last = 1},
        .traits = {.updatesInPlace = {{cached_attention::PastKey, 1}, {cached_attention::PastValue, 2}}},
        .title = "Cached attention",
        .namePrefix = "attention",
        .aliases = {"GQA"},
        .help =
            "Each new token attends to itself and to those before it, whose keys and values are in a cache. "
            "Several heads of queries can share a head of the cache, and it can rotate queries and keys.",
        .inputs = {{"query"},
                   optionalPort({"key"}),
                   optionalPort({"value"}),
                   {"past_key"},
                   {"past_value"},
                   {.name = "seqlens_k", .kind = PortKind::Operand, .literalType = ElementType::I32},
                   {.name = "total_sequence_length",
                    .kind = PortKind::Setting,
                    .literalType = ElementType::I32,
                    .takesExpressions = true},
                   table("cos_cache"),
                   table("sin_cache")},
        .outputs = {{"output"}, {"present_key"}, {"present_value"}, {.name = "output_qk", .optional = true}},
        .attributes =
            {{.name = "num_heads", .label = "Heads", .initial = std::int64_t{1}, .help = "Of the queries."},
             {.name = "kv_num_heads",
              .label = "Cache heads",
              .initial = std::int64_t{1},
              .help = "Of the keys and values."},
             realAttribute("scale", "Scale", 0,
                           "Multiplies the scores. 0 means one over the root of a head's width."),
             integerAttribute("local_window_size", "Window", -1,
                              "The most tokens that one attends to, with itself. -1 means all."),
             flagAttribute("do_rotary", "Rotary", false, "Rotates queries and keys by their positions."),
             flagAttribute("rotary_interleaved", "Rotate neighbours", false,
                           "A rotated pair is two neighbours, and not one value from each half."),
             integerAttribute("qk_output", "", 0, "With 2, a fourth result has the weights."),
             realAttribute("softcap", "", 0, "Only 0 is supported."),
             integerAttribute("smooth_softmax", "", -1, "Only off is supported.")},
        .infer = cached_attention::infer,
        .kernel = cached_attention::kernel,
        .flops = cached_attention::flops,
        .summary =
            [](const NodeContext& context) { return formatCount(context.integer("num_heads"), "head"); },
        .lacksGradient = true,
        .stepKind = "attention",
    });
}

} // namespace ty::ops
