#include "tests/support/exports.h"

#include "engine/core/text.h"
#include "engine/io/model_file.h"
#include "engine/io/onnx/tensor.h"
#include "engine/io/onnx/types.h"
#include "engine/ops/builtin.h"
#include "tests/support/suite.h"

#include <cmath>
#include <onnx/checker.h>

namespace ty::test {
namespace {

std::string operatorsIn(const onnx::GraphProto& graph) {
    return join(graph.node(), " ", [](const onnx::NodeProto& node) {
        Texts inner;
        for (const onnx::AttributeProto& attribute : node.attribute()) {
            if (attribute.has_g())
                inner.push_back(operatorsIn(attribute.g()));
        }
        return inner.empty() ? node.op_type() : std::format("{}({})", node.op_type(), join(inner, " | "));
    });
}

std::string describeValueInfo(const onnx::ValueInfoProto& value) {
    const DeclaredType type = declaredTypeOf(value.type());
    return std::format("{}: {}{} {}", value.name(),
                       join(type.containers, "", [](const std::string& one) { return one + " of "; }),
                       nameOf(elementFromOnnx(type.element)), type.shape ? toString(*type.shape) : "any");
}

} // namespace

Exported exported(const Model& model, bool isChecked) {
    const Scratch scratch;
    const Path path = scratch / "model.onnx";
    Exported result{.warnings = join(saveModel(path, model), "\n")};
    onnx::ModelProto proto;
    if (!proto.ParseFromString(readFile(path)))
        throw std::logic_error("the export cannot be parsed");
    if (isChecked)
        onnx::checker::check_model(proto, true);
    result.model = loadModel(path, builtinOperators());
    result.operators = operatorsIn(proto.graph());
    result.interface = std::format("{} -> {}", join(proto.graph().input(), ", ", describeValueInfo),
                                   join(proto.graph().output(), ", ", describeValueInfo));
    result.opset = result.model.metadata.opsets.at("");
    return result;
}

Model modelFromText(const std::string& graph, int opset) {
    const Scratch scratch;
    return loadModel(scratch.write("model.onnx", onnxFromText(graph, opset)), builtinOperators());
}

double differenceBetween(const Graph& actual, const Graph& expected, SessionOptions options) {
    options.settings.backend = BackendKind::Reference;
    const std::vector<Tensor> got = runOnce(actual, options);
    const std::vector<Tensor> wanted = runOnce(expected, options);
    double worst = got.size() == wanted.size() ? 0 : HUGE_VAL;
    for (std::size_t index = 0; index < std::min(got.size(), wanted.size()); ++index)
        worst = std::max(worst, relativeError(got[index], wanted[index]));
    return worst;
}

} // namespace ty::test
