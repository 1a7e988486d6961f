// Each of these operators dequantises its inputs, applies a float operator, and quantises the result.

#include "engine/io/onnx/import/contrib.h"

#include "engine/ir/attribute.h"

#include <algorithm>
#include <format>
#include <onnx/defs/attr_proto_util.h>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

/// The first opset with per-axis scales and a single-axis Softmax.
constexpr std::int64_t contribBodyOpset = 13;

class ContribBody {
public:
    explicit ContribBody(const onnx::NodeProto& node) : node_(node) {
        function_.add_opset_import()->set_version(contribBodyOpset);
        for (int port = 0; port < node.input_size(); ++port)
            function_.add_input(input(port));
    }

    /// The input's name inside the body, or an empty string if the node omits that input.
    std::string given(int port) const {
        return port < node_.input_size() && !node_.input(port).empty() ? input(port) : "";
    }

    std::int64_t integer(std::string_view name) const {
        const auto found = std::ranges::find(node_.attribute(), name, &onnx::AttributeProto::name);
        return found == node_.attribute().end() ? 0 : found->i();
    }

    /// Adds a node, copies the named `attributes` to it from the original, and returns its output's name.
    std::string add(const std::string& op, const Texts& inputs, const Texts& attributes = {}) {
        onnx::NodeProto& added = *function_.add_node();
        added.set_op_type(op);
        added.mutable_input()->Assign(inputs.begin(), inputs.end());
        added.add_output(std::format("value {}", function_.node_size()));
        for (const onnx::AttributeProto& attribute : node_.attribute()) {
            if (std::ranges::count(attributes, attribute.name()) > 0)
                *added.add_attribute() = attribute;
        }
        return added.output(0);
    }

    void setOnLast(const onnx::AttributeProto& attribute) {
        *function_.mutable_node()->rbegin()->add_attribute() = attribute;
    }

    /// Dequantises the input at `port`. The next two inputs are its scale and zero point.
    std::string dequantised(int port) {
        return add("DequantizeLinear", {given(port), given(port + 1), given(port + 2)});
    }

    onnx::FunctionProto giving(const std::string& value, int scalePort) {
        function_.add_output(given(scalePort).empty()
                                 ? value
                                 : add("QuantizeLinear", {value, given(scalePort), given(scalePort + 1)}));
        return function_;
    }

private:
    static std::string input(int port) { return std::format("input {}", port); }

    const onnx::NodeProto& node_;
    onnx::FunctionProto function_;
};

/// QGemm's bias is quantised with the product of both input scales, and alpha multiplies the bias too.
onnx::FunctionProto quantisedGemm(ContribBody body, const onnx::NodeProto& node) {
    Texts operands{body.dequantised(0), body.dequantised(3)};
    body.setOnLast(onnx::MakeAttribute("axis", std::int64_t{body.integer("transB") == 0 ? 1 : 0}));
    if (!body.given(6).empty()) {
        const std::string steps = body.add("Cast", {body.given(6)});
        body.setOnLast(onnx::MakeAttribute("to", std::int64_t{onnx::TensorProto::FLOAT}));
        operands.push_back(body.add("Mul", {steps, body.add("Mul", {body.given(1), body.given(4)})}));
    }
    const std::string result = body.add("Gemm", operands, {"alpha", "transA", "transB"});
    if (const auto alpha = std::ranges::find(node.attribute(), "alpha", &onnx::AttributeProto::name);
        alpha != node.attribute().end())
        body.setOnLast(onnx::MakeAttribute("beta", alpha->f()));
    return body.giving(result, 7);
}

} // namespace

std::optional<onnx::FunctionProto> quantisedContribBody(const onnx::NodeProto& node) {
    constexpr std::string_view prefix = "QLinear";
    ContribBody body(node);
    if (node.domain() != "com.microsoft" || body.integer("channels_last") != 0)
        return std::nullopt;
    if (node.op_type() == "QGemm")
        return quantisedGemm(body, node);
    const std::string op = node.op_type().starts_with(prefix) ? node.op_type().substr(prefix.size()) : "";
    if (op == "Add" || op == "Mul")
        return body.giving(body.add(op, {body.dequantised(0), body.dequantised(3)}), 6);
    if (op == "Concat") {
        Texts parts;
        for (int port = 2; port < node.input_size(); port += 3)
            parts.push_back(body.dequantised(port));
        return body.giving(body.add(op, parts, {"axis"}), 0);
    }
    // Before opset 13, Softmax covers all axes from `axis` on, which matches the body only for the last axis.
    const bool isSoftmax =
        op == "Softmax" && (body.integer("opset") >= contribBodyOpset || body.integer("axis") == -1);
    if (!isSoftmax && op != "Sigmoid" && op != "LeakyRelu" && op != "AveragePool" &&
        op != "GlobalAveragePool")
        return std::nullopt;
    return body.giving(body.add(op, {body.dequantised(0)},
                                {"alpha", "axis", "auto_pad", "ceil_mode", "count_include_pad",
                                 "kernel_shape", "pads", "strides"}),
                       3);
}

} // namespace ty
