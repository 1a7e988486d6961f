// What a model says about itself before it runs.

#include "engine/api/access.h"
#include "engine/io/onnx/types.h"
#include "engine/ir/bodies.h"
#include "engine/ir/topology.h"
#include "engine/ops/builtin.h"
#include "engine/ops/ml/zip_map.h"
#include "engine/session/lookup.h"

namespace tensoryard {
namespace {

std::string nameOfOnnxType(int code) {
    const auto element = ty::findElementType(&ty::ElementTraits::onnxCode, code);
    return element ? std::string(nameOf(*element)) : "";
}

Port portOf(const ty::Node& node, const ty::DeclaredType& type) {
    Port port{.name = interfaceName(node), .type = nameOfOnnxType(type.element)};
    for (const std::string& container : type.containers) {
        const std::optional<int> key = ty::keyTypeOfMap(container);
        port.containers.push_back(key ? "map:" + nameOfOnnxType(*key) : container);
    }
    if (type.shape) {
        std::ranges::transform(*type.shape, std::back_inserter(port.shape.emplace()), [](const ty::Dim& dim) {
            return dim.isKnown() ? Dimension{dim.size()}
                                 : Dimension{.name = dim.isExact() ? toString(dim) : ""};
        });
    }
    return port;
}

/// The file's word counts where the analysis finds no number, since its names are those that callers know.
ty::DeclaredType typeOfOutput(const ty::DeclaredType& stated, const ty::ValueFacts* facts) {
    if (!facts || !stated.containers.empty())
        return stated;
    ty::DeclaredType type = declaredTypeOf(facts->type);
    if (!type.shape || !stated.shape || type.shape->size() != stated.shape->size())
        return type;
    for (std::size_t axis = 0; axis < type.shape->size(); ++axis) {
        if (ty::Dim& dim = (*type.shape)[axis]; !dim.isKnown() && (*stated.shape)[axis].isExact())
            dim = (*stated.shape)[axis];
    }
    return type;
}

/// Unlike classNamesOf(), this puts a ZipMap's keys first, since callers rebuild its maps from them.
Names classesOf(const ty::Graph& graph, const ty::Node& output) {
    if (const ty::Value* wire = output.wire(0); wire && graph.node(wire->node).is(ty::ops::zipMap))
        return ty::ops::keysOfZipMap(graph.node(wire->node));
    const auto* classes = ty::attributeOf<ty::Texts>(output, "classes");
    return classes ? *classes : Names();
}

} // namespace

std::vector<Port> Model::inputPorts() const {
    std::vector<Port> ports;
    for (const ty::Node* input : impl_->open->shared->inputs()) {
        ports.push_back(portOf(*input, declaredTypeOfInput(impl_->open->model.graph, *input)));
        ports.back().hasDefault = input->hasInput(0);
    }
    return ports;
}

std::vector<Port> Model::outputPorts() const {
    const ty::Model& model = impl_->open->model;
    const ty::Analysis analysis = analyze(model.graph, ty::builtinOperators());
    std::vector<Port> ports;
    for (const ty::Node* output : impl_->open->shared->outputs()) {
        const auto stated = model.metadata.types.find(interfaceName(*output));
        const ty::Value* wire = output->wire(0);
        ports.push_back(portOf(
            *output, typeOfOutput(stated == model.metadata.types.end() ? ty::DeclaredType() : stated->second,
                                  wire ? analysis.factsOf(*wire) : nullptr)));
        ports.back().classes = classesOf(model.graph, *output);
    }
    return ports;
}

Metadata Model::metadata() const {
    const ty::Metadata& own = impl_->open->model.metadata;
    Metadata metadata{own.producer,  own.domain,    own.modelVersion,
                      own.model.doc, own.graphName, own.graph.doc};
    for (const auto& [key, value] : own.model.properties)
        metadata.properties[key] = value;
    return metadata;
}

Names Model::values() const {
    const ty::Graph& graph = impl_->open->model.graph;
    Names names;
    for (const ty::Node& node : graph.nodes()) {
        for (int port = 0; port < node.outputCount() && !isInterface(node); ++port)
            names.push_back(nameOfValue(graph, {node.id, port}));
    }
    return names;
}

std::vector<Problem> Model::problems() const {
    ty::Graph graph = impl_->open->model.graph;
    std::vector<ty::NodeId> outputs;
    std::ranges::transform(impl_->open->shared->outputs(), std::back_inserter(outputs), &ty::Node::id);
    keepOnly(graph, neededBy(graph, outputs));
    std::vector<Problem> problems;
    for (const ty::Diagnostic& diagnostic : analyze(graph, ty::builtinOperators()).diagnostics) {
        const ty::Node& node = graph.node(diagnostic.node);
        const bool getsShapeInRun = node.is(ty::own::input) && !node.attributes.contains("shape");
        if (diagnostic.severity == ty::Severity::Error && !getsShapeInRun)
            problems.push_back({describe(graph, diagnostic), !ty::builtinOperators().find(node)});
    }
    return problems;
}

} // namespace tensoryard
