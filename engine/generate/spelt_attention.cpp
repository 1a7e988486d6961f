// Before: k = Concat(past_k, new_k);  v = Concat(past_v, new_v);  y = Softmax(q · kᵀ × a + mask) · v
// After:  y, k, v = GroupQueryAttention(q, new_k, new_v, past_k, past_v)

#include "engine/generate/spelt_attention.h"

#include "engine/ir/appending.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/decoder_layers.h"
#include "engine/passes/rewriter.h"
#include "engine/session/session.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

struct SpeltAttention {
    const Node* scores = nullptr; ///< The product of queries and keys.
    const Node* softmax = nullptr;
    const Node* mixture = nullptr; ///< The product with the values.
    Value queries;
    std::array<const Node*, 2> appends{}; ///< The Concats of the keys and of the values.
    double scale = 1;
};

class AttentionFinder {
public:
    AttentionFinder(const Rewriter& rewriter, const DecoderPorts& ports)
        : rewriter_(rewriter), ports_(ports) {}

    std::optional<SpeltAttention> around(const Node& softmax) const {
        if (!rewriter_.isValid(softmax) || shapeOf({softmax.id, 0}).size() != 4 || !isAxis(softmax, 3))
            return std::nullopt;
        SpeltAttention found{.softmax = &softmax, .mixture = mixtureAfter(softmax)};
        found.scores = scoresBefore(softmax, found.scale);
        if (!found.mixture || !found.scores || !found.scores->wire(0) || !found.scores->wire(1))
            return std::nullopt;
        found.queries = unscaled(*found.scores->wire(0), found.scale);
        const Node* turned = rewriter_.producerOf(unscaled(*found.scores->wire(1), found.scale), "Transpose");
        const auto* order = turned ? attributeOf<Integers>(*turned, "perm") : nullptr;
        if (!order || *order != Integers{0, 1, 3, 2})
            return std::nullopt;
        found.appends = {appendBefore(*turned, 0), appendBefore(*found.mixture, 1)};
        const Shape queries = shapeOf(found.queries);
        const bool fits =
            found.appends[0] && found.appends[1] && queries.size() == 4 && queries[1].isKnown() &&
            found.scale != 0 &&
            rewriter_.typeOf(found.queries).value_or(TensorType()).element == ElementType::F32 &&
            emptyCacheOf(*found.appends[0]) == emptyCacheOf(*found.appends[1]);
        return fits ? std::optional(found) : std::nullopt;
    }

    Shape shapeOf(Value value) const { return rewriter_.typeOf(value).value_or(TensorType()).shape; }

    std::optional<TensorType> emptyCacheOf(const Node& append) const {
        const auto cache = std::ranges::find(ports_.caches, append.wire(0) ? append.wire(0)->node : topLevel,
                                             &DecoderPorts::Cache::past);
        return cache == ports_.caches.end() ? std::nullopt : std::optional(cache->empty);
    }

private:
    bool isAxis(const Node& node, std::int64_t axis) const {
        const std::int64_t stated = rewriter_.contextOf(node).integer("axis");
        return stated == axis || stated == axis - 4;
    }

    std::optional<double> numberOn(const Node& node, int port) const {
        const NodeContext context = rewriter_.contextOf(node);
        const Tensor* value = context.constant(port);
        return value && value->size() == 1 && isNumber(value->element()) ? std::optional(value->at(0))
                                                                         : std::nullopt;
    }

    /// Goes back through constant factors, and casts that change nothing.
    Value unscaled(Value value, double& scale) const {
        for (const Node* node = nullptr; (node = rewriter_.producerOf(value)) && node->wire(0);
             value = *node->wire(0)) {
            const std::optional<double> factor =
                node->is("Mul") || node->is("Div") ? numberOn(*node, 1) : std::nullopt;
            if (rewriter_.typeOf(value) != rewriter_.typeOf(*node->wire(0)) || !(factor || node->is("Cast")))
                break;
            scale *= node->is("Div") ? 1 / factor.value_or(1) : factor.value_or(1);
        }
        return value;
    }

    /// The masks on the way are judged by a run.
    const Node* scoresBefore(const Node& softmax, double& scale) const {
        const Node* node = &softmax;
        while (node && (node == &softmax || node->is("Add") || node->is("Where"))) {
            const Value* scores = node->wire(node->is("Where") ? 1 : 0);
            node = scores ? rewriter_.producerOf(unscaled(*scores, scale)) : nullptr;
        }
        return node && node->is("MatMul") ? node : nullptr;
    }

    const Node* mixtureAfter(const Node& softmax) const {
        for (const Node* node = &softmax; !rewriter_.readersOf(*node).empty();) {
            const InputRef reader = rewriter_.readersOf(*node).back();
            const Node& next = rewriter_.original().node(reader.node);
            if (next.is("MatMul") && reader.port == 0)
                return &next;
            const Node* test =
                next.is("Where") && reader.port == 2 ? rewriter_.producerOf(next, 0, "IsNaN") : nullptr;
            if (!(test && test->source(0) == next.source(2)) &&
                !(next.is("Cast") && rewriter_.match(next, givesF32())))
                break;
            node = &next;
        }
        return nullptr;
    }

    /// Goes back through the copies that let several heads of queries share one of the cache.
    const Node* appendBefore(const Node& reader, int port) const {
        const Node* node = rewriter_.producerOf(reader, port);
        if (node && node->is("Reshape")) {
            const Node* copies = rewriter_.producerOf(*node, 0, "Expand");
            const Node* apart = copies ? rewriter_.producerOf(*copies, 0, "Unsqueeze") : nullptr;

            const Shape joined = shapeOf({node->id, 0});
            const Shape copied = copies ? shapeOf({copies->id, 0}) : Shape();
            const bool repeatsHeads = apart && numberOn(*apart, 1) == 2 && joined.size() == 4 &&
                                      copied.size() == 5 && joined[1] == copied[1] * copied[2] &&
                                      joined[3] == copied[4];
            node = repeatsHeads ? rewriter_.producerOf(*apart, 0) : nullptr;
        }
        return node && node->is("Concat") && node->inputCount() == 2 && emptyCacheOf(*node) &&
                       isAxis(*node, cacheTokenAxis)
                   ? node
                   : nullptr;
    }

    const Rewriter& rewriter_;
    const DecoderPorts& ports_;
};

NamedInputs inputsAfterCache(const Graph& graph, const DecoderPorts& ports, std::int64_t past,
                             std::int64_t count) {
    NamedInputs inputs;
    const auto give = [&](std::optional<NodeId> id, std::int64_t length, const auto& valueAt) {
        if (id)
            inputs[interfaceName(graph.node(*id))] = Tensor::generate(ElementType::I64, {1, length}, valueAt);
    };
    give(ports.ids, count, std::identity());
    give(ports.mask, past + count, [](std::int64_t) { return 1; });
    give(ports.positions, count, [past](std::int64_t at) { return past + at; });
    for (const DecoderPorts::Cache& cache : ports.caches) {
        TensorType type = cache.empty;
        type.shape[cacheTokenAxis] = past;
        inputs[interfaceName(graph.node(cache.past))] =
            Tensor::deferred(type, "zeros " + toString(type), [bytes = bytesOf(type)](std::byte* data) {
                std::fill_n(data, bytes, std::byte{});
            });
    }
    return inputs;
}

/// With every score at zero, such a mask spreads a token's attention evenly over those up to itself. The
/// sizes are fixed, so the layers fold away and only the masks run.
bool areCausal(Graph graph, const DecoderPorts& ports, const std::vector<SpeltAttention>& attentions,
               std::int64_t past, std::int64_t count) {
    SessionOptions options{.inputs = {inputsAfterCache(graph, ports, past, count)}};
    std::map<Value, Source> zeros;
    for (const SpeltAttention& attention : attentions) {
        const Extents extents{1, 1, count, past + count};
        const Tensor scores = Tensor::generate(ElementType::F32, extents, [](std::int64_t) { return 0; });
        zeros[{attention.scores->id, 0}] =
            appendNode(graph, "zeros", builtinOperators().get("Constant"), {}, {{"value", scores}});
        options.taps.push_back({attention.softmax->id, 0});
    }
    rewireReaders(graph, zeros);
    for (const Node* output : graph.nodesOf(own::output))
        graph.removeUnread(output->id);
    try {
        Session session(std::move(graph), options);
        session.run();
        return std::ranges::all_of(
            std::views::iota(std::size_t{0}, attentions.size()), [&](std::size_t index) {
                const Tensor weights = session.output(index);
                return std::ranges::all_of(
                    std::views::iota(std::int64_t{0}, weights.size()), [&](std::int64_t at) {
                        const std::int64_t seen = past + at / (past + count) % count + 1;
                        return at % (past + count) < seen
                                   ? std::abs(weights.at(at) * static_cast<double>(seen) - 1) < 1e-4
                                   : weights.at(at) == 0;
                    });
            });
    } catch (const Error&) {
        return false; // The attention then runs as it is spelt.
    }
}

void replace(Graph& graph, const AttentionFinder& finder, const SpeltAttention& attention) {
    const Shape cache = finder.emptyCacheOf(*attention.appends[0]).value_or(TensorType()).shape;
    const std::int64_t heads = finder.shapeOf(attention.queries)[1].size();
    const NodeBuilder builder(graph, builtinOperators(), *attention.mixture);
    const Attributes swapsHeadsAndTokens{{"perm", Integers{0, 2, 1, 3}}};
    const auto reshaped = [&](const Source& value, const Integers& shape) {
        return builder.add("reshaped", "Reshape",
                           {value, builder.constant("shape", Tensor::fromIntegers(shape))});
    };
    const auto inRows = [&](const Source& value, std::int64_t count) {
        return reshaped(builder.add("by_token", "Transpose", {value}, swapsHeadsAndTokens),
                        {0, 0, count * cache[3].size()});
    };
    const auto [keys, values] = attention.appends;
    const NodeId fused =
        appendNode(graph, attention.softmax->name + "_cached",
                   definitionNamed(builtinOperators(), ops::cached_attention::name),
                   {inRows(attention.queries, heads), inRows(keys->source(1), cache[1].size()),
                    inRows(values->source(1), cache[1].size()), keys->source(0), values->source(0)},
                   {{"num_heads", heads},
                    {"kv_num_heads", cache[1].size()},
                    {"scale", static_cast<float>(attention.scale)}})
            .node;
    graph.update(fused, [&](Node& node) {
        node.standsFor = {attention.scores->id, attention.softmax->id, attention.mixture->id, keys->id,
                          values->id};
    });
    builder.replaceOrigin(builder.add("by_head", "Transpose",
                                      {reshaped(Value{fused, 0}, {0, 0, heads, cache[3].size()})},
                                      swapsHeadsAndTokens));
    for (const Node* output : graph.nodesOf(own::output)) {
        for (const int part : {0, 1}) {
            if (output->source(0) == Source(Value{attention.appends.at(part)->id, 0})) {
                graph.connect({output->id, 0}, Value{fused, part + 1});
                break;
            }
        }
    }
}

/// Some decoders take no positions, and count them from the length of the cache.
void countPositionsFrom(Graph& graph, const Rewriter& rewriter, const DecoderPorts& ports,
                        Value lastPosition) {
    const Dim past = rewriter.factsOf(rewriter.original().node(ports.caches[0].past))
                         .outputs.at(0)
                         .type.shape[cacheTokenAxis];
    const Dim count = rewriter.factsOf(rewriter.original().node(ports.ids)).outputs.at(0).type.shape.back();
    for (const Node* range : rewriter.original().nodesOf("Range")) {
        const NodeContext context = rewriter.contextOf(*range);
        if (!rewriter.isValid(*range) || !past.isSymbol() || context.element() != ElementType::I64 ||
            context.elements(0)[0] != past || context.elements(1)[0] != past + count ||
            context.elements(2)[0] != Dim(1))
            continue;
        const NodeBuilder builder(graph, builtinOperators(), *range);
        const Value length =
            builder.add("count", "Shape", {Value{ports.ids, 0}}, {{"start", std::int64_t{-1}}});
        const Value ones =
            builder.add("ones", "ConstantOfShape", {length}, {{"value", Tensor::fromIntegers({1})}});
        const Value fromEnd =
            builder.add("from_end", "CumSum",
                        {ones, builder.constant("axis", Tensor::fromValues(ElementType::I64, {}, {0}))},
                        {{"exclusive", std::int64_t{1}}, {"reverse", std::int64_t{1}}});
        builder.replaceOrigin(builder.add("positions", "Sub", {lastPosition, fromEnd}));
    }
}

} // namespace

void fuseSpeltAttention(Graph& graph, const DecoderPorts& ports, std::int64_t contextLength,
                        Value lastPosition) {
    if (contextLength < 2 || ports.caches.empty() || graph.nodesOf("Softmax").empty())
        return;
    const Analysis analysis = analyzeTopLevel(graph, builtinOperators());
    Graph unchanged = graph;
    const Rewriter rewriter(unchanged, builtinOperators(), analysis);
    const AttentionFinder finder(rewriter, ports);
    std::vector<SpeltAttention> attentions;
    for (const Node* softmax : rewriter.original().nodesOf("Softmax")) {
        if (const auto found = softmax->parent == topLevel ? finder.around(*softmax) : std::nullopt)
            attentions.push_back(*found);
    }
    // The decoder of an encoder-decoder only ever reads one token.
    const std::int64_t count = isEncoderDecoder(graph) ? 1 : std::min<std::int64_t>(contextLength - 1, 3);
    if (2 * attentions.size() != ports.caches.size() ||
        !areCausal(graph, ports, attentions, contextLength - count, count))
        return;
    for (const SpeltAttention& attention : attentions)
        replace(graph, finder, attention);
    countPositionsFrom(graph, rewriter, ports, lastPosition);
}

} // namespace ty
