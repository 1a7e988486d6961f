// Layer and RMS norms, which ONNX Runtime fuses with the residual sum or the embeddings before them.

#include "engine/io/onnx/import/expansions/families.h"

namespace ty::expansions {
namespace {

constexpr float fusedNormEpsilon = 1e-12F;
constexpr std::int64_t rmsNormOpset = 23;

/// The output that gives the sum before the norm, for the next residual connection.
constexpr int residualSumOutput = 3;

/// The bias is added first, since it belongs to the layer that made the input.
std::string residualSum(BodyBuilder& body) {
    std::string sum = body.add("Add", {plusOptional(body, body.input("input"), "bias"), body.input("skip")});
    body.give(sum, residualSumOutput);
    return sum;
}

void skipLayerNorm(BodyBuilder& body) {
    const Texts results =
        body.addWithOutputs(body.wants(1) || body.wants(2) ? 3 : 1, "LayerNormalization",
                            {residualSum(body), body.input("gamma"), body.optionalInput("beta")},
                            {{"epsilon", body.real("epsilon", fusedNormEpsilon)}});
    for (int port = 0; port < std::ssize(results); ++port)
        body.give(results[port], port);
}

void skipRmsNorm(BodyBuilder& body) {
    body.useOpset(rmsNormOpset);
    body.give(body.add("RMSNormalization", {residualSum(body), body.input("gamma")},
                       {{"epsilon", body.real("epsilon", fusedNormEpsilon)}}));
}

void rmsNorm(BodyBuilder& body) {
    body.useOpset(rmsNormOpset);
    body.give(body.add("RMSNormalization", {body.input("X"), body.input("scale")},
                       body.copied({"axis", "epsilon", "stash_type"})));
}

/// The number of tokens that the mask keeps in each sample, or zeros if there is no mask.
std::string maskLengths(BodyBuilder& body) {
    const auto toI32 = [&](const std::string& value) {
        return body.add("Cast", {value}, {{"to", onnx::TensorProto::INT32}});
    };
    if (!body.has("mask"))
        return toI32(body.add("ConstantOfShape", {body.sizeList(body.input("input_ids"), 0)}));
    const std::string isKept = body.add("Equal", {body.input("mask"), toI32(body.scalar(1))});
    return body.add("ReduceSum", {toI32(isKept), body.list({1})}, {{"keepdims", 0}});
}

void embedLayerNorm(BodyBuilder& body) {
    // A quantised table stays in 8 bits, and only the rows that are looked up are dequantised.
    const auto asFloats = [&](const std::string& name, const std::string& values) {
        if (!body.op().starts_with('Q'))
            return values;
        Quantised quantised = quantisedInput(body, name);
        quantised.bytes = values;
        return dequantised(body, quantised);
    };
    const auto rowsOf = [&](const std::string& table, const std::string& ids) {
        return asFloats(table, body.add("Gather", {body.input(table), ids}));
    };

    const std::string ids = body.input("input_ids");
    const std::string positions =
        body.has("position_ids") ? body.input("position_ids") : body.range(body.size(ids, 1));
    std::string sum = body.add("Add", {rowsOf("words", ids), rowsOf("positions", positions)});
    if (body.has("segment_ids"))
        sum = body.add("Add", {sum, rowsOf("segments", body.input("segment_ids"))});

    body.give(body.add("LayerNormalization",
                       {sum, asFloats("gamma", body.input("gamma")), asFloats("beta", body.input("beta"))},
                       {{"epsilon", body.real("epsilon", fusedNormEpsilon)}}));
    body.integer("mask_index_type", 0); // It only restates whether there is a mask.
    body.optionalInput("mask");
    if (body.wants(1))
        body.give(maskLengths(body), 1);
    body.give(sum, 2);
}

} // namespace

Expansions norms() {
    return {
        {"SkipLayerNormalization", "input skip gamma beta bias", skipLayerNorm},
        {"SkipSimplifiedLayerNormalization", "input skip gamma bias", skipRmsNorm},
        // ONNX Runtime puts this one in ONNX's own domain.
        {"SimplifiedLayerNormalization", "X scale", rmsNorm, ""},
        {"EmbedLayerNormalization",
         "input_ids segment_ids words positions segments gamma beta mask position_ids", embedLayerNorm},
        {"QEmbedLayerNormalization",
         "input_ids segment_ids words positions segments gamma beta mask "
         "words_scale positions_scale segments_scale gamma_scale beta_scale "
         "words_zero_point positions_zero_point segments_zero_point gamma_zero_point beta_zero_point",
         embedLayerNorm},
    };
}

} // namespace ty::expansions
