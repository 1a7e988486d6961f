// The operators of statically quantised models. Most dequantise their inputs, apply a float operator and
// quantise the result, which is the form that our passes lower to int8 kernels.

#include "engine/io/onnx/import/expansions/families.h"

#include <algorithm>
#include <numeric>

namespace ty::expansions {
namespace {

std::string floatsOf(BodyBuilder& body, const std::string& input) {
    return dequantised(body, quantisedInput(body, input));
}

std::string requantised(BodyBuilder& body, const std::string& value) {
    return body.add("QuantizeLinear", {value, body.input("Y_scale"), body.optionalInput("Y_zero_point")});
}

/// "Add" for a QLinearAdd.
std::string floatOperator(const BodyBuilder& body) {
    return body.op().substr(std::string_view("QLinear").size());
}

/// Runs `layer`, which takes channels first, on the input X.
void giveInLayout(BodyBuilder& body, bool hasChannelsLast,
                  const std::function<std::string(const std::string&)>& layer) {
    if (!hasChannelsLast)
        return body.give(layer(body.input("X")));

    // If nothing states the rank, it is taken for a picture's. The Transposes refuse any other.
    const auto window = static_cast<int>(body.integers("kernel_shape").size());
    const int rank = window > 0 ? window + 2 : body.rankOf("X").value_or(4);
    if (rank < 3)
        refuseForm("its input needs a batch, a spatial axis and channels");
    Integers toFirst(rank);
    std::iota(toFirst.begin(), toFirst.end(), 0);
    Integers toLast = toFirst;
    std::rotate(toFirst.begin() + 1, toFirst.end() - 1, toFirst.end());
    std::rotate(toLast.begin() + 1, toLast.begin() + 2, toLast.end());
    const std::string result = layer(body.add("Transpose", {body.input("X")}, {{"perm", toFirst}}));
    body.give(body.add("Transpose", {result}, {{"perm", toLast}}));
}

void quantisedUnary(BodyBuilder& body) {
    giveInLayout(body, body.integer("channels_last", 0) != 0, [&](const std::string& bytes) {
        Quantised input = quantisedInput(body, "X");
        input.bytes = bytes;
        return requantised(body, body.add(floatOperator(body), {dequantised(body, input)},
                                          body.copied({"alpha", "auto_pad", "ceil_mode", "count_include_pad",
                                                       "kernel_shape", "pads", "strides"})));
    });
}

void quantisedBinary(BodyBuilder& body) {
    body.give(requantised(body, body.add(floatOperator(body), {floatsOf(body, "A"), floatsOf(body, "B")})));
}

void quantisedWhere(BodyBuilder& body) {
    body.give(requantised(
        body, body.add("Where", {body.input("condition"), floatsOf(body, "A"), floatsOf(body, "B")})));
}

void quantisedConcat(BodyBuilder& body) {
    const Texts inputs = body.inputsFrom(2);
    if (inputs.size() % 3 != 0)
        refuseForm("each of its tensors needs a scale and a zero point");
    Texts parts;
    for (std::size_t at = 0; at < inputs.size(); at += 3)
        parts.push_back(dequantised(body, {inputs[at], inputs[at + 1], inputs[at + 2]}));
    body.give(requantised(body, body.add("Concat", parts, {{"axis", body.integer("axis")}})));
}

void quantisedSoftmax(BodyBuilder& body) {
    // Before this opset, a Softmax covers all axes from `axis` on.
    constexpr std::int64_t singleAxisOpset = 13;
    const std::string scores = floatsOf(body, "X");
    const std::int64_t axis = body.integer("axis", -1);
    std::string shares;
    if (body.integer("opset") >= singleAxisOpset || axis == -1) {
        shares = body.add("Softmax", {scores}, {{"axis", axis}});
    } else {
        const std::string rows = body.add("Softmax", {body.add("Flatten", {scores}, {{"axis", axis}})});
        shares = body.add("Reshape", {rows, body.add("Shape", {scores})});
    }
    // ONNX Runtime rounds the number of steps from 0 to 1 down, so a scale of 1/255 acts as 1/254.
    const std::string steps = body.add("Floor", {body.add("Reciprocal", {body.input("Y_scale")})});
    body.give(body.add("QuantizeLinear",
                       {shares, body.add("Reciprocal", {steps}), body.optionalInput("Y_zero_point")}));
}

/// The bias is quantised with the product of both input scales, and alpha multiplies the bias too.
void quantisedGemm(BodyBuilder& body) {
    const int channelAxis = body.integer("transB", 0) == 0 ? 1 : 0;
    Texts operands{floatsOf(body, "A"),
                   dequantised(body, quantisedInput(body, "B"), {{"axis", channelAxis}})};
    if (body.has("C"))
        operands.push_back(
            body.add("Mul", {body.add("Cast", {body.input("C")}, {{"to", onnx::TensorProto::FLOAT}}),
                             body.add("Mul", {body.input("A_scale"), body.input("B_scale")})}));
    BodyAttributes attributes = body.copied({"alpha", "transA", "transB"});
    attributes.emplace_back("beta", body.real("alpha", 1));
    const std::string product = body.add("Gemm", operands, attributes);
    body.give(body.has("Y_scale") ? requantised(body, product) : product);
}

void quantisedConv(BodyBuilder& body) {
    giveInLayout(body, body.integer("channels_last", 0) != 0, [&](const std::string& bytes) {
        Texts inputs = body.inputsFrom(1);
        inputs.insert(inputs.begin(), bytes);
        return body.add("QLinearConv", inputs,
                        body.copied({"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}));
    });
}

void channelsLastMaxPool(BodyBuilder& body) {
    giveInLayout(body, true, [&](const std::string& bytes) {
        return body.add(
            "MaxPool", {bytes},
            body.copied({"auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "strides"}));
    });
}

/// ONNX Runtime has twins of ONNX's quantisers, to take 16 and 4 bits in older opsets.
void standardQuantiser(BodyBuilder& body) {
    body.give(body.add(body.op(), body.inputsFrom(0), body.copied({"axis"})));
}

} // namespace

Expansions staticallyQuantised() {
    constexpr std::string_view unary = "X X_scale X_zero_point Y_scale Y_zero_point";
    constexpr std::string_view binary = "A A_scale A_zero_point B B_scale B_zero_point Y_scale Y_zero_point";
    return {
        {"QLinearAdd", binary, quantisedBinary},
        {"QLinearMul", binary, quantisedBinary},
        {"QLinearSigmoid", unary, quantisedUnary},
        {"QLinearLeakyRelu", unary, quantisedUnary},
        {"QLinearAveragePool", unary, quantisedUnary},
        {"QLinearGlobalAveragePool", unary, quantisedUnary},
        {"QLinearSoftmax", unary, quantisedSoftmax},
        {"QLinearConcat", "Y_scale Y_zero_point", quantisedConcat},
        {"QLinearWhere", "condition A A_scale A_zero_point B B_scale B_zero_point Y_scale Y_zero_point",
         quantisedWhere},
        {"QGemm", "A A_scale A_zero_point B B_scale B_zero_point C Y_scale Y_zero_point", quantisedGemm},
        {"QLinearConv", "X X_scale X_zero_point W W_scale W_zero_point Y_scale Y_zero_point B",
         quantisedConv},
        {"NhwcMaxPool", "X", channelsLastMaxPool},
        {"QuantizeLinear", "X scale zero_point", standardQuantiser},
        {"DequantizeLinear", "X scale zero_point", standardQuantiser},
    };
}

} // namespace ty::expansions
