#include "tests/support/sketch.h"

#include "engine/core/literal.h"
#include "engine/core/text.h"
#include "engine/ir/parameters.h"
#include "engine/ops/builtin.h"

#include <cmath>
#include <onnx/defs/parser.h>

namespace ty::test {

Sketch& Sketch::input(const std::string& name, const std::string& shape, const std::string& type) {
    return add(name, "Input", {}, std::format("shape={}; type={}", shape, type));
}

Sketch& Sketch::add(const std::string& name, const std::string& op, const std::string& sources,
                    const std::string& attributes) {
    const Operator& definition = builtinOperators().get(op);
    const NodeId added = addNode(graph, definition, name);
    int port = 0;
    for (const std::string& source : split(sources, ','))
        graph.connect({added, port++}, findValue(graph, source));
    for (const std::string& pair : split(attributes, ';')) {
        const Texts sides = split(pair, '=');
        graph.update(added, [&](Node& node) {
            node.attributes[sides[0]] = parseAttribute(sides[1], definition.attribute(sides[0])->kind);
        });
    }
    fitParameters(graph, builtinOperators());
    return *this;
}

Sketch& Sketch::bind(const std::string& name, int port, const std::string& literal) {
    graph.bind({id(name), port}, std::format("{}.{}", name, port), {test::literal(literal)});
    graph.removeUnusedWeights();
    return *this;
}

Sketch& Sketch::output(const std::string& source) { return add({}, "Output", source); }

std::string Sketch::problems() const {
    return join(analyze(graph, builtinOperators()).diagnostics, "\n",
                [this](const Diagnostic& problem) { return describe(graph, problem); });
}

std::string Sketch::typeOf(const std::string& name) const {
    const Analysis analysis = analyze(graph, builtinOperators());
    const ValueFacts* facts = analysis.factsOf({id(name), 0});
    return facts ? toString(facts->type) : "unknown";
}

Tensor literal(const std::string& text) { return parseLiteral(text, ElementType::F32); }

std::string text(const Tensor& tensor) { return formatLiteral(tensor, ElementType::F32); }

std::vector<double> valuesOf(const Tensor& tensor) {
    const Tensor wide = tensor.convertedTo(ElementType::F64);
    return {wide.values<double>().begin(), wide.values<double>().end()};
}

SessionOptions withInputs(const std::map<std::string, std::string>& literals, BackendKind backend) {
    SessionOptions options{{backend}};
    for (const auto& [name, values] : literals)
        options.inputs.tensors[name] = literal(values);
    return options;
}

std::vector<Tensor> runOnce(const Graph& graph, const SessionOptions& options) {
    Session session(graph, options);
    session.run();
    std::vector<Tensor> results(session.outputs().size());
    for (std::size_t index = 0; index < results.size(); ++index)
        results[index] = session.output(index);
    return results;
}

double relativeError(const Tensor& actual, const Tensor& expected) {
    if (actual.type() != expected.type())
        return HUGE_VAL;
    double difference = 0;
    double magnitude = std::numeric_limits<double>::min();
    for (std::int64_t index = 0; index < actual.size(); ++index) {
        const double got = actual.at(index);
        const double wanted = expected.at(index);
        const double gap =
            got == wanted || (std::isnan(got) && std::isnan(wanted)) ? 0 : std::abs(got - wanted);
        if (!std::isfinite(gap))
            return HUGE_VAL;
        difference = std::max(difference, gap);
        magnitude = std::max(magnitude, std::isfinite(wanted) ? std::abs(wanted) : 0);
    }
    return difference / magnitude;
}

std::string stepsOfKind(const Session& session, const std::string& kind) {
    std::vector<StepInfo> steps = session.plan().steps();
    std::erase_if(steps, [&](const StepInfo& step) { return step.kind != kind; });
    return join(steps, "; ", &StepInfo::title);
}

std::string onnxFromText(const std::string& graph, int opset, int irVersion) {
    const std::string source =
        std::format(R"(<ir_version: {}, opset_import: ["" : {}, "acme" : 1]> {})", irVersion, opset, graph);
    onnx::ModelProto model;
    if (const auto status = onnx::OnnxParser::Parse(model, source.c_str()); !status.IsOK())
        throw std::logic_error(status.ErrorMessage());
    return model.SerializeAsString();
}

} // namespace ty::test
