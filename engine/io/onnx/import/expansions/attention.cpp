// ONNX Runtime's attention operators, as Softmax(q · kᵀ × scale + bias) · v, which the back end runs as one
// step. Heads are batch × head × token × width.

#include "engine/io/onnx/import/expansions/families.h"

#include <limits>

namespace ty::expansions {
namespace {

struct Heads {
    std::string queries;
    std::string keys;
    std::string values;
    std::string pastLength; ///< How many of the keys come from a cache. Empty if there is none.
};

std::string splitIntoHeads(BodyBuilder& body, const std::string& tokens) {
    const std::int64_t count = body.integer("num_heads");
    if (count < 1)
        refuseForm("it needs at least one head, not {}", count);
    // Keeping every leading size makes an input of another rank an error, where zeros would reshape it.
    const std::string leading = body.add("Shape", {tokens}, {{"end", -1}});
    const std::string shape = body.add("Concat", {leading, body.list({count, -1})}, {{"axis", 0}});
    return body.add("Transpose", {body.add("Reshape", {tokens, shape})}, {{"perm", Integers{0, 2, 1, 3}}});
}

/// A mask of rank 1 holds the end of each sample's keys. If it is twice as long, their starts follow.
std::string keysWithinLimits(BodyBuilder& body, const Heads& heads) {
    const std::string limits = body.add("Cast", {body.input("mask")}, {{"to", onnx::TensorProto::INT64}});
    const std::string batch = body.sizeList(heads.queries, 0);
    const std::string length = body.sizeList(limits, 0);
    const std::string hasStarts = body.add("Equal", {length, body.add("Add", {batch, batch})});

    const std::string ends = body.add("Slice", {limits, body.list({0}), batch});
    const std::string lastLimits = body.add("Slice", {limits, body.add("Sub", {length, batch}), length});
    const std::string starts = body.add("Where", {hasStarts, lastLimits, body.scalar(0)});

    const std::string positions = body.range(body.size(heads.keys, 2));
    const auto compared = [&](const std::string& op, const std::string& limit) {
        return body.add(op, {positions, body.add("Unsqueeze", {limit, body.list({1, 2, 3})})});
    };
    return body.add("And", {compared("GreaterOrEqual", starts), compared("Less", ends)});
}

/// Whether the mask keeps each key, in a shape that broadcasts to the scores.
std::string keptKeys(BodyBuilder& body, const Heads& heads) {
    const std::optional<int> rank = body.rankOf("mask");
    if (!rank)
        refuseForm("the file does not state the rank of its mask, which decides what the mask means");
    if (*rank < 1 || *rank > 3)
        refuseForm("a mask of rank {} is not supported", *rank);
    if (*rank == 1)
        return keysWithinLimits(body, heads);
    const std::string zero = body.add("Cast", {body.scalar(0)}, {{"to", onnx::TensorProto::INT32}});
    return body.add("Unsqueeze", {body.add("Greater", {body.input("mask"), zero}),
                                  body.list(*rank == 2 ? Integers{1, 2} : Integers{1})});
}

/// Whether each key comes after each query. The last query sees every key, even if there are more keys than
/// queries.
std::string laterKeys(BodyBuilder& body, const Heads& heads) {
    const std::string count = body.size(heads.queries, 2);
    const std::string queries = body.add("Unsqueeze", {body.range(count), body.list({1})});
    const std::string places =
        heads.pastLength.empty() ? queries : body.add("Add", {queries, heads.pastLength});
    return body.add("And", {body.add("Greater", {body.range(body.size(heads.keys, 2)), places}),
                            body.add("Less", {queries, body.add("Sub", {count, body.scalar(1)})})});
}

/// What the mask and causality add to the scores. Empty if the node has neither.
std::string maskingBias(BodyBuilder& body, const Heads& heads) {
    const float masked = body.real("mask_filter_value", -10000);
    std::string bias;
    if (body.has("mask"))
        bias = body.add("Where", {keptKeys(body, heads), body.number(0), body.number(masked)});
    if (body.integer("unidirectional", 0) == 1)
        bias = body.add("Where", {laterKeys(body, heads), body.number(std::numeric_limits<float>::lowest()),
                                  bias.empty() ? body.number(0) : bias});
    return bias;
}

/// Gives batch × token × the widths of all heads.
std::string attend(BodyBuilder& body, const Heads& heads) {
    const float stated = body.real("scale", 0);
    const std::string scale =
        stated != 0 ? body.number(stated)
                    : body.add("Reciprocal", {body.add("Sqrt", {body.toFloat(body.size(heads.queries, 3))})});
    const std::string masking = maskingBias(body, heads);

    const std::string keys = body.add("Transpose", {heads.keys}, {{"perm", Integers{0, 1, 3, 2}}});
    std::string scores = body.add("Mul", {body.add("MatMul", {heads.queries, keys}), scale});
    scores = plusOptional(body, scores, "attention_bias");
    if (!masking.empty())
        scores = body.add("Add", {scores, masking});

    const std::string mixed = body.add("MatMul", {body.add("Softmax", {scores}), heads.values});
    return body.add(
        "Reshape", {body.add("Transpose", {mixed}, {{"perm", Integers{0, 2, 1, 3}}}), body.list({0, 0, -1})});
}

void putAfterPast(BodyBuilder& body, Heads& heads, const std::string& keys, const std::string& values) {
    heads.pastLength = body.size(keys, 2);
    heads.keys = body.add("Concat", {keys, heads.keys}, {{"axis", 2}});
    heads.values = body.add("Concat", {values, heads.values}, {{"axis", 2}});
}

/// `projected` holds each token's query, key and value side by side. The cache stacks keys on values.
void selfAttention(BodyBuilder& body, const std::string& projected) {
    body.requireOff("do_rotary");
    body.requireOff("rotary_embedding_dim");
    body.requireOff("past_present_share_buffer");

    const std::string biased = plusOptional(body, projected, "bias");
    const Integers widths = body.integers("qkv_hidden_sizes");
    const Texts parts = widths.empty()
                            ? body.addWithOutputs(3, "Split", {biased}, {{"axis", 2}, {"num_outputs", 3}})
                            : body.addWithOutputs(3, "Split", {biased, body.list(widths)}, {{"axis", 2}});
    Heads heads{splitIntoHeads(body, parts[0]), splitIntoHeads(body, parts[1]),
                splitIntoHeads(body, parts[2])};
    if (body.has("past")) {
        const std::string keys = body.add("Gather", {body.input("past"), body.scalar(0)});
        putAfterPast(body, heads, keys, body.add("Gather", {body.input("past"), body.scalar(1)}));
    }

    body.give(attend(body, heads));
    if (body.wants(1)) {
        const std::string front = body.list({0});
        body.give(body.add("Concat",
                           {body.add("Unsqueeze", {heads.keys, front}),
                            body.add("Unsqueeze", {heads.values, front})},
                           {{"axis", 0}}),
                  1);
    }
}

void floatAttention(BodyBuilder& body) {
    selfAttention(body, body.add("MatMul", {body.input("input"), body.input("weights")}));
}

void quantisedAttention(BodyBuilder& body) {
    const Quantised input = quantisedInput(body, "input");
    selfAttention(body, integerProduct(body, input, quantisedInput(body, "weights")));
}

void multiHeadAttention(BodyBuilder& body) {
    if (!body.has("value"))
        refuseForm("queries, keys and values that are packed into one input are not supported");

    // The bias holds the queries', the keys' and the values' parts in turn.
    const auto headsOf = [&](const std::string& input, std::int64_t part) {
        if (!body.has("bias"))
            return splitIntoHeads(body, body.input(input));
        const std::string start =
            body.add("Mul", {body.sizeList(body.input("query"), -1), body.list({part})});
        const std::string end = body.add("Add", {start, body.sizeList(body.input(input), -1)});
        const std::string bias = body.add("Slice", {body.input("bias"), start, end});
        return splitIntoHeads(body, body.add("Add", {body.input(input), bias}));
    };

    // Cross-attention takes keys and values that an earlier run has projected and split.
    Heads heads = body.rankOf("key") == 4
                      ? Heads{headsOf("query", 0), body.input("key"), body.input("value")}
                      : Heads{headsOf("query", 0), headsOf("key", 1), headsOf("value", 2)};
    if (body.has("past_key"))
        putAfterPast(body, heads, body.input("past_key"), body.input("past_value"));

    body.give(attend(body, heads));
    body.give(heads.keys, 1);
    body.give(heads.values, 2);
}

} // namespace

Expansions attention() {
    return {
        {"Attention", "input weights bias mask past attention_bias past_sequence_length", floatAttention},
        {"QAttention",
         "input weights bias input_scale weights_scale mask input_zero_point weights_zero_point past",
         quantisedAttention},
        {"MultiHeadAttention",
         "query key value bias mask attention_bias past_key past_value past_sequence_length "
         "cache_indirection",
         multiHeadAttention},
    };
}

} // namespace ty::expansions
