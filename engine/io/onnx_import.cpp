#include "engine/io/onnx_import.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/io/graph_json.h"
#include "engine/io/onnx_attributes.h"
#include "engine/io/onnx_scopes.h"
#include "engine/io/onnx_tensor.h"
#include "engine/ir/bodies.h"
#include "engine/ir/verifier.h"

#include <algorithm>
#include <onnx/onnx_pb.h>
#include <utility>

namespace ty {
namespace {

constexpr std::int64_t oldestOpset = 7;
constexpr std::int64_t newestOpset = 27;

/// Before this IR version, every initializer had to be listed as an input too.
constexpr std::int64_t overridableInitializersIr = 4;

std::string canonicalDomain(const std::string& domain) {
    return domain == "ai.onnx" ? "" : validUtf8(domain);
}

/// Functions that call each other can describe far more nodes than a file holds.
constexpr std::size_t maxImportedNodes = 1'000'000;

template <class Imports>
void readOpsets(const Imports& imports, OnnxScope& scope) {
    for (const auto& entry : imports)
        scope.opsets[canonicalDomain(entry.domain())] = entry.version();
    if (scope.opsets.empty())
        fail("it states no opset, so it is cut short or not an ONNX model");
    if (const auto own = scope.opsets.find("");
        own != scope.opsets.end() && (own->second < oldestOpset || own->second > newestOpset))
        fail("it uses opset {}, and opsets {} to {} are supported", own->second, oldestOpset, newestOpset);
}

/// The node's attributes by name, where those that refer to a function's are replaced with what they mean.
std::map<std::string, const onnx::AttributeProto*> attributesIn(const onnx::NodeProto& proto,
                                                                const OnnxScope& scope) {
    std::map<std::string, const onnx::AttributeProto*> attributes;
    for (const auto& attribute : proto.attribute()) {
        if (attribute.ref_attr_name().empty())
            attributes[attribute.name()] = &attribute;
        else if (const auto given = scope.functionAttributes.find(attribute.ref_attr_name());
                 given != scope.functionAttributes.end())
            attributes[attribute.name()] = given->second;
    }
    return attributes;
}

const onnx::GraphProto& subgraphOf(const onnx::NodeProto& proto, const OnnxScope& scope, const char* name) {
    const auto attributes = attributesIn(proto, scope);
    if (!attributes.contains(name) || !attributes.at(name)->has_g())
        fail("it has no {}", name);
    return attributes.at(name)->g();
}

/// Weights on a layer's ports take that port's role, also where they come in through a module's.
void assignRoles(Graph& graph, const Registry& registry) {
    for (const Node& node : graph.nodes()) {
        const Operator* definition = registry.find(node);
        for (int port = 0; definition && port < node.inputCount(); ++port) {
            const InputPort* input = definition->inputPort(port);
            Inlet inlet{node.id, port};
            for (const Value* value = node.wire(port); value && graph.node(value->node).is("BodyInput");
                 value = graph.node(inlet.node).wire(inlet.port))
                inlet = inletOf(graph, graph.node(value->node));
            const std::string* weight = graph.node(inlet.node).boundWeight(inlet.port);
            if (weight && input && input->kind == PortKind::Parameter)
                graph.setWeight(*weight, {graph.weights().at(*weight).tensor, input->role});
        }
    }
}

class Importer {
public:
    Importer(onnx::ModelProto& model, Path folder) : model_(model), folder_(std::move(folder)) {}

    Graph run(const Registry& registry, const Progress& progress) && {
        OnnxScope& scope = wiring_.addScope({});
        readOpsets(model_.opset_import(), scope);
        for (double done = 0; auto& proto : *model_.mutable_graph()->mutable_initializer()) {
            if (progress)
                progress(done++ / model_.graph().initializer_size());
            addInitializer(proto, scope);
            onnx::TensorProto().Swap(&proto); // Frees the file's copy before the next is made.
        }
        model_.mutable_graph()->clear_initializer();
        for (const auto& input : model_.graph().input())
            blaming(input.name(), [&] { addInput(input, scope); });
        addContents(model_.graph(), scope);
        for (const auto& output : model_.graph().output()) {
            Attributes attributes;
            if (output.type().has_optional_type())
                attributes["optional"] = std::int64_t{1};
            wiring_.addReader(addInterfaceNode("Output", output.name(), attributes), scope, {output.name()});
        }
        wiring_.connectAll();
        graph_.removeUnusedWeights();
        verify(graph_);
        assignRoles(graph_, registry);
        return std::move(graph_);
    }

private:
    void addContents(const onnx::GraphProto& proto, OnnxScope& scope) {
        if (proto.sparse_initializer_size() > 0)
            fail("it has sparse initializers, which are not supported");
        for (const auto& initializer : proto.initializer())
            addInitializer(initializer, scope);
        for (const auto& node : proto.node())
            addNode(node, scope);
    }

    void addInitializer(const onnx::TensorProto& proto, OnnxScope& scope) {
        addWeight(proto.name(), blaming(proto.name(), [&] { return tensorFromOnnx(proto, folder_); }), scope);
    }

    void addWeight(const std::string& name, const Tensor& tensor, OnnxScope& scope) {
        const std::string stored =
            unusedName(scope.valuePrefix + validUtf8(name),
                       [this](const std::string& taken) { return graph_.weights().contains(taken); });
        graph_.setWeight(stored, {tensor});
        scope.define(name, Binding{stored});
    }

    NodeId addInterfaceNode(const std::string& op, const std::string& rawName, Attributes attributes) {
        const std::string name = validUtf8(rawName);
        if (graph_.findNode(name))
            attributes["name"] = name;
        return graph_.add({.name = name,
                           .op = op,
                           .domain = std::string(ownDomain),
                           .attributes = std::move(attributes),
                           .outputs = op == "Input" ? Texts(1) : Texts()});
    }

    void addInput(const onnx::ValueInfoProto& input, OnnxScope& scope) {
        const auto initializer = scope.sources.find(input.name());
        const bool hasDefault =
            initializer != scope.sources.end() && std::holds_alternative<Binding>(initializer->second);
        if (hasDefault && model_.ir_version() < overridableInitializersIr)
            return;
        const NodeId id = addInterfaceNode("Input", input.name(), inputAttributesFromOnnx(input.type()));
        if (hasDefault)
            graph_.connect({id, 0}, scope.sources.extract(initializer).mapped());
        scope.define(input.name(), Value{id, 0});
    }

    /// PyTorch's exporter writes distinct weights that happen to be equal as Identities of one.
    bool takeAsWeight(const onnx::NodeProto& proto, OnnxScope& scope) {
        if (proto.op_type() != "Identity" || !canonicalDomain(proto.domain()).empty() ||
            proto.input_size() != 1 || proto.output_size() != 1)
            return false;
        const auto source = scope.sources.find(proto.input(0));
        const auto* binding = source == scope.sources.end() ? nullptr : std::get_if<Binding>(&source->second);
        if (binding)
            addWeight(proto.output(0), graph_.weights().at(binding->weight).tensor, scope);
        return binding != nullptr;
    }

    void addNode(const onnx::NodeProto& proto, OnnxScope& scope) {
        if (graph_.size() > maxImportedNodes)
            fail("it has more than {}", formatCount(maxImportedNodes, "node"));
        if (takeAsWeight(proto, scope))
            return;
        const std::string name =
            proto.name().empty() ? std::format("{}_{}", proto.op_type(), nodeCount_) : proto.name();
        ++nodeCount_;
        Node node{.name = pathIn(graph_, scope.parent, validUtf8(name)),
                  .op = validUtf8(proto.op_type()),
                  .domain = canonicalDomain(proto.domain()),
                  .parent = scope.parent};
        for (const std::string& output : proto.output())
            node.outputs.push_back(output.empty() ? "" : scope.valuePrefix + validUtf8(output));
        const auto function =
            std::ranges::find_if(model_.functions(), [&](const onnx::FunctionProto& candidate) {
                return candidate.name() == proto.op_type() && candidate.domain() == proto.domain() &&
                       candidate.overload() == proto.overload();
            });
        blaming(validUtf8(name), [&] {
            if (function != model_.functions().end())
                addInstance(node, proto, *function, scope);
            else if (node.domain.empty() && node.op == "If")
                addIf(node, proto, scope);
            else if (node.domain.empty() && node.op == "Loop")
                addLoop(node, proto, scope);
            else
                addOperator(node, proto, scope);
        });
    }

    NodeId addAndDefine(Node node, const onnx::NodeProto& proto, OnnxScope& scope, Texts reads) {
        while (!node.outputs.empty() && node.outputs.back().empty())
            node.outputs.pop_back();
        const NodeId id = graph_.add(std::move(node));
        for (int port = 0; port < proto.output_size(); ++port) {
            if (!proto.output(port).empty())
                scope.define(proto.output(port), Value{id, port});
        }
        wiring_.addReader(id, scope, std::move(reads));
        return id;
    }

    void addOperator(Node node, const onnx::NodeProto& proto, OnnxScope& scope) {
        if (!scope.opsets.contains(node.domain))
            fail("the model states no opset for the domain '{}' of {}", node.domain, node.op);
        node.opset = static_cast<int>(scope.opsets.at(node.domain));
        for (const auto& [name, attribute] : attributesIn(proto, scope))
            readOnnxAttribute(*attribute, name, node.op, folder_, node.attributes);
        addAndDefine(std::move(node), proto, scope, {proto.input().begin(), proto.input().end()});
    }

    OnnxScope& nestedIn(OnnxScope& outer, NodeId parent) {
        return wiring_.addScope({.outer = &outer,
                                 .parent = parent,
                                 .depth = outer.depth + 1,
                                 .valuePrefix = outer.valuePrefix,
                                 .opsets = outer.opsets,
                                 .functionAttributes = outer.functionAttributes});
    }

    /// Its branches join the graph around it, between Switches and a Merge for each output.
    void addIf(const Node& node, const onnx::NodeProto& proto, OnnxScope& scope) {
        if (proto.input_size() != 1)
            fail("an If needs one input, but has {}", proto.input_size());
        OnnxFork& fork = wiring_.addFork({node.name, proto.input(0)});
        std::vector<std::pair<OnnxScope*, const onnx::GraphProto*>> branches;
        for (const char* name : {"else_branch", "then_branch"}) {
            OnnxScope& branch = nestedIn(scope, scope.parent);
            branch.fork = &fork;
            branch.port = static_cast<int>(branches.size());
            const onnx::GraphProto& contents =
                *branches.emplace_back(&branch, &subgraphOf(proto, scope, name)).second;
            if (contents.output_size() != proto.output_size())
                fail("it has {}, but its {} has {}", formatCount(proto.output_size(), "output"), name,
                     contents.output_size());
            addContents(contents, branch);
        }
        for (int output = 0; output < proto.output_size(); ++output) {
            const NodeId merge = graph_.add({.name = node.name,
                                             .op = "Merge",
                                             .domain = std::string(ownDomain),
                                             .outputs = {node.outputs[output], ""},
                                             .parent = node.parent});
            if (!proto.output(output).empty())
                scope.define(proto.output(output), Value{merge, 0});
            for (const auto& [branch, contents] : branches)
                wiring_.addBranchResult({merge, branch->port}, *branch, contents->output(output).name());
        }
    }

    void addLoop(Node node, const onnx::NodeProto& proto, OnnxScope& scope) {
        const onnx::GraphProto& contents = subgraphOf(proto, scope, "body");
        const int carried = std::max(proto.input_size() - firstCarriedPort, 0);
        if (contents.input_size() != firstCarriedPort + carried)
            fail("it carries {}, but its body has {}", formatCount(carried, "value"),
                 formatCount(contents.input_size(), "input"));
        node.domain = ownDomain;
        node.attributes["carried"] = std::int64_t{carried};
        const NodeId loop =
            addAndDefine(std::move(node), proto, scope, {proto.input().begin(), proto.input().end()});
        OnnxScope& body = nestedIn(scope, loop);
        for (const auto& input : contents.input())
            body.define(input.name(), Value{addBodyInput(graph_, loop, validUtf8(input.name())), 0});
        addContents(contents, body);
        for (const auto& output : contents.output())
            wiring_.addReader(addBodyOutput(graph_, loop, validUtf8(output.name()), {}), body,
                              {output.name()});
    }

    /// A call of a local function is an instance of a module. An input that it leaves out gets no port.
    void addInstance(Node node, const onnx::NodeProto& proto, const onnx::FunctionProto& function,
                     OnnxScope& scope) {
        if (proto.input_size() > function.input_size() || proto.output_size() > function.output_size())
            fail("it has more inputs or outputs than the function {}", node.op);
        node.attributes["module"] = std::exchange(node.op, "Module");
        node.domain = ownDomain;
        Texts reads(proto.input().begin(), proto.input().end());
        std::erase(reads, "");
        const NodeId instance = addAndDefine(std::move(node), proto, scope, std::move(reads));

        OnnxScope& body = wiring_.addScope({.parent = instance,
                                            .depth = scope.depth + 1,
                                            .valuePrefix = pathIn(graph_, instance, {}),
                                            .opsets = scope.opsets,
                                            .functionAttributes = attributesIn(proto, scope)});
        readOpsets(function.opset_import(), body);
        for (const auto& fallback : function.attribute_proto())
            body.functionAttributes.emplace(fallback.name(), &fallback);
        for (int port = 0; port < function.input_size(); ++port) {
            Source source;
            if (port < proto.input_size() && !proto.input(port).empty())
                source = Value{addBodyInput(graph_, instance, validUtf8(function.input(port))), 0};
            body.define(function.input(port), source);
        }
        for (const auto& inner : function.node())
            addNode(inner, body);
        for (const std::string& output : function.output())
            wiring_.addReader(addBodyOutput(graph_, instance, validUtf8(output), {}), body, {output});
    }

    onnx::ModelProto& model_;
    Path folder_;
    Graph graph_;
    OnnxWiring wiring_{graph_};
    std::size_t nodeCount_ = 0;
};

} // namespace

Graph importOnnx(onnx::ModelProto& model, const Path& folder, const Registry& registry,
                 const Progress& progress) {
    return Importer(model, folder).run(registry, progress);
}

Graph importOnnx(std::string content, const Path& folder, const Registry& registry,
                 const Progress& progress) {
    onnx::ModelProto model;
    if (!model.ParseFromString(content) || !model.has_graph()) {
        const bool startsAsOnnx = content.starts_with('\x08'); // Field 1, the IR version.
        fail("{}", startsAsOnnx ? "the ONNX model is cut short or damaged" : "it is not an ONNX model");
    }
    std::string().swap(content);
    return importOnnx(model, folder, registry, progress);
}

} // namespace ty
