// ONNX Runtime's RotaryEmbedding. Its input is batch × token × all heads, or batch × head × token × width.
// Both are viewed as batch × outer heads × token × inner heads × width, so the body needs no rank.

#include "engine/io/onnx/import/expansions/families.h"

#include <limits>

namespace ty::expansions {
namespace {

/// Gives batch × token, or 1 × token. A single position is that of the first token.
std::string tokenPositions(BodyBuilder& body) {
    const std::string ids = body.input("position_ids");
    const std::string isStart = body.add("Equal", {body.add("Size", {ids}), body.scalar(1)});
    const std::string steps =
        body.add("Where", {isStart, body.range(body.size(body.input("input"), -2)), body.scalar(0)});
    return body.add("Add", {ids, body.add("Unsqueeze", {steps, body.list({0})})});
}

std::string asRotaryHeads(BodyBuilder& body, bool rotatesAll) {
    const std::string input = body.input("input");
    const std::string batch = body.sizeList(input, 0);
    const std::string tokens = body.sizeList(input, -2);
    const std::int64_t count = body.integer("num_heads", 0);
    if (!rotatesAll && count < 1)
        refuseForm("it needs num_heads, since it rotates only a part of each head");

    const auto headWidth = [&] {
        if (rotatesAll)
            return body.add("Mul", {body.sizeList(body.input("cos_cache"), 1), body.scalar(2)});
        const std::string others = body.add("Mul", {body.add("Mul", {batch, tokens}), body.scalar(count)});
        return body.add("Div", {body.add("Size", {input}), others});
    };
    const std::string width = headWidth();
    const std::string inner = body.add("Div", {body.sizeList(input, -1), width});
    return body.add("Reshape", {input, body.add("Concat", {batch, body.list({-1}), tokens, inner, width},
                                                {{"axis", 0}})});
}

void rotate(BodyBuilder& body) {
    body.requireOff("is_packed_batching");
    if (body.real("scale", 1) != 1)
        refuseForm("its attribute 'scale' is supported only when it is 1");
    const std::int64_t rotated = body.integer("rotary_embedding_dim", 0);
    const bool isInterleaved = body.integer("interleaved", 0) != 0;

    const std::string heads = asRotaryHeads(body, rotated == 0);
    const std::string last = body.list({-1});
    const auto slice = [&](const std::string& start, const std::string& end, std::int64_t step) {
        return body.add("Slice", {heads, start, end, last, body.list({step})});
    };
    const std::string half = body.sizeList(body.input("cos_cache"), 1);
    const std::string end = rotated == 0 ? body.sizeList(heads, -1) : body.list({rotated});
    const std::string first = isInterleaved ? slice(body.list({0}), end, 2) : slice(body.list({0}), half, 1);
    const std::string second = isInterleaved ? slice(body.list({1}), end, 2) : slice(half, end, 1);

    const std::string positions = tokenPositions(body);
    const auto rowsOf = [&](const std::string& cache) {
        return body.add("Unsqueeze", {body.add("Gather", {body.input(cache), positions}), body.list({1, 3})});
    };
    const std::string cosines = rowsOf("cos_cache");
    const std::string sines = rowsOf("sin_cache");
    Texts parts{body.add("Sub", {body.add("Mul", {first, cosines}), body.add("Mul", {second, sines})}),
                body.add("Add", {body.add("Mul", {second, cosines}), body.add("Mul", {first, sines})})};

    if (isInterleaved) {
        const std::string pairs = body.add(
            "Concat", {body.add("Unsqueeze", {parts[0], last}), body.add("Unsqueeze", {parts[1], last})},
            {{"axis", -1}});
        parts = {body.add("Reshape", {pairs, body.list({0, 0, 0, 0, -1})})};
    }
    if (rotated != 0)
        parts.push_back(slice(end, body.list({std::numeric_limits<std::int64_t>::max()}), 1));
    body.give(body.add(
        "Reshape", {body.add("Concat", parts, {{"axis", -1}}), body.add("Shape", {body.input("input")})}));
}

} // namespace

Expansions rotaryEmbedding() {
    return {{"RotaryEmbedding", "input position_ids cos_cache sin_cache", rotate}};
}

} // namespace ty::expansions
