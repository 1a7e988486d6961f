#include "tests/support/sketch.h"

#include "engine/core/literal.h"
#include "engine/core/text.h"
#include "engine/edit/parameters.h"
#include "engine/io/model_file.h"
#include "engine/io/onnx/import/import.h"
#include "engine/ops/builtin.h"
#include "engine/session/lookup.h"
#include "tests/support/suite.h"

#include <cmath>
#include <onnx/defs/parser.h>
#include <regex>

namespace ty::test {
namespace {

constexpr std::string_view labelMark = "label__";

void restoreLabels(google::protobuf::RepeatedPtrField<onnx::NodeProto>& nodes) {
    for (onnx::NodeProto& node : nodes) {
        if (node.output_size() > 0 && node.output(0).starts_with(labelMark)) {
            node.set_name(node.output(0).substr(labelMark.size()));
            node.mutable_output()->DeleteSubrange(0, 1);
        }
        for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
            if (attribute.has_g())
                restoreLabels(*attribute.mutable_g()->mutable_node());
        }
    }
}

} // namespace

Sketch& Sketch::input(const std::string& name, const std::string& shape, const std::string& type) {
    return add(name, "Input", {}, std::format("shape={}; type={}", shape, type));
}

Sketch& Sketch::add(const std::string& name, const std::string& op, const std::string& sources,
                    const std::string& attributes) {
    std::size_t slash = name.rfind('/');
    if (slash != std::string::npos && !graph.findNode(name.substr(0, slash)))
        slash = std::string::npos;
    const NodeId parent = slash == std::string::npos ? topLevel : id(name.substr(0, slash));
    const std::string path =
        graph.node(addNode(graph, builtinOperators().get(op), name.substr(slash + 1), parent)).name;
    int port = 0;
    for (const std::string& source : split(sources, ',')) {
        if (source != "_")
            graph.connect({id(path), port}, findValue(graph, source));
        ++port;
    }
    return set(path, attributes);
}

Sketch& Sketch::wire(const std::string& name, int port, const std::string& source) {
    graph.connect({id(name), port}, source == "_" ? Source() : findValue(graph, source));
    fitParameters(graph, builtinOperators());
    return *this;
}

Sketch& Sketch::set(const std::string& name, const std::string& attributes) {
    for (const std::string& pair : split(attributes, ';')) {
        const Texts sides = split(pair, '=');
        graph.update(id(name), [&](Node& node) {
            node.attributes[sides[0]] =
                parseAttribute(sides[1], builtinOperators().find(node)->attribute(sides[0])->kind);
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

void disturbVectors(Graph& graph, Random& random) {
    for (const auto& [name, weight] : Graph::Weights(graph.weights())) {
        if (weight.role != WeightRole::Constant && weight.tensor.extents().size() == 1) {
            const auto disturbed = [&random, &old = weight.tensor](std::int64_t at) {
                return old.at(at) + random.uniform(-0.5, 0.5);
            };
            graph.setWeight(
                name,
                {Tensor::generate(weight.tensor.element(), weight.tensor.extents(), disturbed), weight.role});
        }
    }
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

SessionOptions withGradients(SessionOptions options, const Graph& graph, const std::string& names,
                             const std::string& objective) {
    GradientRequest request{findObjective(graph, objective)};
    for (const std::string& name : split(names, ','))
        request.sources.push_back(findSource(graph, name));
    options.gradients = request;
    return options;
}

std::string resultsOf(const Graph& graph, SessionOptions options) {
    options.settings.backend = BackendKind::Reference;
    const std::string plain = join(runOnce(graph, options), " | ", text);
    options.settings.backend = BackendKind::OneDnn;
    const std::string fast = join(runOnce(graph, options), " | ", text);
    return plain == fast ? plain : std::format("the reference gives {}, and oneDNN {}", plain, fast);
}

std::int64_t callsOf(Session& session, const std::string& title) {
    RunTrace trace;
    session.run(0, &trace);
    std::int64_t calls = 0;
    for (const StepTime& time : trace.steps)
        calls += session.steps()[time.step].title() == title ? time.calls : 0;
    return calls;
}

bool hasVectorKernels() {
    const std::string isa = describeMachine().isa;
    return isa.starts_with("avx") && isa != "avx";
}

Graph importText(const std::string& graph, int opset) {
    onnx::ModelProto model = parseOnnxModel(onnxFromText(graph, opset));
    return importOnnx(model, {}, builtinOperators());
}

Graph reopened(const Graph& graph) {
    const Scratch scratch;
    saveModel(scratch / "model.tyard", {graph});
    return loadModel(scratch / "model.tyard", builtinOperators()).graph;
}

double relativeError(const Tensor& actual, const Tensor& expected) {
    if (actual.type() != expected.type())
        return HUGE_VAL;
    if (actual.type().isTable()) {
        const std::vector<Tensor> entries = actual.entries();
        const std::vector<Tensor> wanted = expected.entries();
        double worst = 0;
        for (std::size_t index = 0; index < entries.size(); ++index)
            worst = std::max(worst, relativeError(entries[index], wanted[index]));
        return worst;
    }
    if (!isNumber(actual.element()))
        return actual == expected ? 0 : HUGE_VAL;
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
    std::vector<StepInfo> steps = session.steps();
    std::erase_if(steps, [&](const StepInfo& step) { return step.kind != kind; });
    return join(steps, "; ", &StepInfo::title);
}

std::string onnxFromText(const std::string& graph, int opset, int irVersion) {
    // Debian's libonnx cannot parse a node's [name] yet, so it is carried in an extra first output.
    static const std::regex label(R"(([\s{])\[(\w+)\] )");
    const std::string source =
        std::format(R"(<ir_version: {}, opset_import: ["" : {}, "acme" : 1]> {})", irVersion, opset,
                    std::regex_replace(graph, label, std::format("$1{}$2, ", labelMark)));
    onnx::ModelProto model;
    if (const auto status = onnx::OnnxParser::Parse(model, source.c_str()); !status.IsOK())
        throw std::logic_error(status.ErrorMessage());
    restoreLabels(*model.mutable_graph()->mutable_node());
    for (onnx::FunctionProto& function : *model.mutable_functions())
        restoreLabels(*function.mutable_node());
    return model.SerializeAsString();
}

} // namespace ty::test
