// Layers and activations that ONNX Runtime has fused. Our own passes fuse their parts again.

#include "engine/io/onnx/import/expansions/families.h"

#include <algorithm>

namespace ty::expansions {
namespace {

/// The name of the activation, which is empty if the node has none.
std::string fusedActivation(BodyBuilder& body) {
    constexpr std::array known{
        "",     "Clip",    "Elu",      "HardSigmoid", "HardSwish", "LeakyRelu",      "Relu",
        "Selu", "Sigmoid", "Softplus", "Softsign",    "Tanh",      "ThresholdedRelu"};
    std::string name = body.text("activation", "");
    if (std::ranges::count(known, name) == 0)
        refuseForm("its activation '{}' is not supported", name);
    return name;
}

void fusedConv(BodyBuilder& body) {
    const std::string convolved =
        body.add("Conv", {body.input("X"), body.input("W"), body.optionalInput("B")},
                 body.copied({"auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"}));
    const std::string sum = plusOptional(body, convolved, "Z");

    const std::string activation = fusedActivation(body);
    const Reals settings = body.reals("activation_params");
    const std::size_t count = activation == "Clip" || activation == "HardSigmoid" ? 2
                              : activation == "LeakyRelu"                         ? 1
                                                                                  : 0;
    // ONNX Runtime states HardSigmoid's settings for a HardSwish too, whose own are fixed.
    if (settings.size() != count && !(activation == "HardSwish" && settings == Reals{1.0F / 6, 0.5F}))
        refuseForm("its activation '{}' takes {}, not {}", activation, formatCount(count, "parameter"),
                   settings.size());

    if (activation == "Clip")
        return body.give(body.add("Clip", {sum, body.number(settings[0]), body.number(settings[1])}));
    BodyAttributes attributes;
    for (std::size_t at = 0; at < count; ++at)
        attributes.emplace_back(at == 0 ? "alpha" : "beta", settings[at]);
    body.give(activation.empty() ? sum : body.add(activation, {sum}, attributes));
}

void fusedGemm(BodyBuilder& body) {
    const std::string product = body.add("Gemm", {body.input("A"), body.input("B"), body.optionalInput("C")},
                                         body.copied({"alpha", "beta", "transA", "transB"}));
    const std::string activation = fusedActivation(body);
    body.give(activation.empty()
                  ? product
                  : body.add(activation, {product}, body.copied({"alpha", "beta", "gamma"}, "activation_")));
}

/// transBatch means that the rows are the first axis, in front of the batch's axes.
std::string matrixOperand(BodyBuilder& body, const std::string& name) {
    const bool hasRowsFirst = body.integer("transBatch" + name, 0) != 0;
    const bool isTransposed = body.integer("trans" + name, 0) != 0;
    if (!hasRowsFirst && !isTransposed)
        return body.input(name);
    // An Einsum needs no rank, and a pass turns it into a Transpose.
    const std::string equation =
        std::format("{}->{}", hasRowsFirst ? "i...j" : "...ij", isTransposed ? "...ji" : "...ij");
    return body.add("Einsum", {body.input(name)}, {{"equation", equation}});
}

std::string timesAlpha(BodyBuilder& body, const std::string& value, float fallback) {
    const float alpha = body.real("alpha", fallback);
    return alpha == 1 ? value : body.add("Mul", {value, body.number(alpha)});
}

void fusedMatMul(BodyBuilder& body) {
    body.give(timesAlpha(body, body.add("MatMul", {matrixOperand(body, "A"), matrixOperand(body, "B")}), 1));
}

void exactGelu(BodyBuilder& body) {
    body.give(body.add("Gelu", {plusOptional(body, body.input("X"), "bias")}));
}

void fastGelu(BodyBuilder& body) {
    body.give(body.add("Gelu", {plusOptional(body, body.input("X"), "bias")}, {{"approximate", "tanh"}}));
}

void quickGelu(BodyBuilder& body) {
    const std::string input = body.input("X");
    body.give(body.add("Mul", {input, body.add("Sigmoid", {timesAlpha(body, input, 1.702F)})}));
}

} // namespace

Expansions fusedLayers() {
    return {
        {"FusedConv", "X W B Z", fusedConv}, {"FusedGemm", "A B C", fusedGemm},
        {"FusedMatMul", "A B", fusedMatMul}, {"Gelu", "X", exactGelu},
        {"BiasGelu", "X bias", exactGelu},   {"FastGelu", "X bias", fastGelu},
        {"QuickGelu", "X", quickGelu},
    };
}

} // namespace ty::expansions
