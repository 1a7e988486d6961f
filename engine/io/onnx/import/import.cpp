#include "engine/io/onnx/import/import.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/formats/json.h"
#include "engine/io/onnx/attributes.h"
#include "engine/io/onnx/import/composites.h"
#include "engine/io/onnx/import/expansions/expansions.h"
#include "engine/io/onnx/import/functions.h"
#include "engine/io/onnx/import/lifting.h"
#include "engine/io/onnx/import/roles.h"
#include "engine/io/onnx/import/scan.h"
#include "engine/io/onnx/import/scopes.h"
#include "engine/io/onnx/tensor.h"
#include "engine/io/onnx/types.h"
#include "engine/ir/bodies.h"
#include "engine/ir/imported.h"
#include "engine/ir/node_limit.h"
#include "engine/ir/verifier.h"

#include <algorithm>
#include <utility>

namespace ty {
namespace {

constexpr std::int64_t newestOpset = 27;

/// Before this IR version, every initializer had to be listed as an input too.
constexpr std::int64_t overridableInitializersIr = 4;

std::string canonicalDomain(const std::string& domain) {
    return domain == "ai.onnx" ? "" : validUtf8(domain);
}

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

/// ONNX Runtime's highest level packs weights in blocks whose size depends on the processor, and the file
/// does not record that size.
void refuseBlockedLayout(onnx::GraphProto& main) {
    forEachOnnxGraph(main, [](const onnx::GraphProto& graph) {
        if (std::ranges::count(graph.node(), "com.microsoft.nchwc", &onnx::NodeProto::domain) > 0)
            fail(
                "ONNX Runtime saved it in its NCHWc layout, which suits only the processor that it was saved "
                "on; save it again with graph_optimization_level set to ORT_ENABLE_EXTENDED, or use the "
                "original model");
    });
}

const onnx::GraphProto& subgraphOf(const onnx::NodeProto& proto, const OnnxScope& scope, const char* name) {
    const auto attributes = resolvedAttributes(proto, scope.functionAttributes);
    if (!attributes.contains(name) || !attributes.at(name)->has_g())
        fail("it has no {}", name);
    return attributes.at(name)->g();
}

class Importer {
public:
    Importer(onnx::ModelProto& model, Path file, const Registry& registry, OnnxHelper& helper)
        : model_(model), file_(std::move(file)), registry_(registry), helper_(helper) {}

    Graph run(const Progress& progress, const ReadWeights& weights) && {
        OnnxScope& scope = wiring_.addScope({});
        readOpsets(model_.opset_import(), scope);
        scope.types = std::make_shared<OnnxValueTypes>(helper_, model_, scope.opsets);
        for (int index = 0; index < model_.graph().initializer_size(); ++index) {
            onnx::TensorProto& proto = *model_.mutable_graph()->mutable_initializer(index);
            if (progress && weights.empty())
                progress(static_cast<double>(index) / model_.graph().initializer_size());
            if (weights.contains(index))
                addWeight(proto.name(), weights.at(index), scope);
            else
                addInitializer(proto, scope);
            // Freeing the proto's copy means that only one weight at a time is in memory twice.
            if (proto.ByteSizeLong() > maxShapeTensorBytes)
                takeOnnxData(proto);
        }
        for (const auto& input : model_.graph().input())
            withErrorContext(input.name(), [&] { addInput(input, scope); });
        addNodes(model_.graph(), scope);
        for (const auto& output : model_.graph().output()) {
            Attributes attributes;
            if (output.type().has_optional_type())
                attributes["optional"] = std::int64_t{1};
            wiring_.addReader(addInterfaceNode("Output", output.name(), attributes), scope, {output.name()});
        }
        wiring_.connectAll();
        graph_.removeUnusedWeights();
        verify(graph_);
        assignWeightRoles(graph_, registry_, model_.producer_name() == "pytorch");
        return std::move(graph_);
    }

private:
    void addContents(const onnx::GraphProto& proto, OnnxScope& scope) {
        scope.types = std::make_shared<OnnxValueTypes>(*scope.outer->types, proto);
        for (const auto& initializer : proto.initializer())
            addInitializer(initializer, scope);
        addNodes(proto, scope);
    }

    void addNodes(const onnx::GraphProto& proto, OnnxScope& scope) {
        for (const auto& sparse : proto.sparse_initializer()) {
            const std::string& name = sparse.values().name();
            addWeight(name, withErrorContext(name, [&] { return denseFromOnnx(sparse, file_); }), scope);
        }
        for (const auto& node : proto.node())
            addNode(node, scope);
    }

    void addInitializer(const onnx::TensorProto& proto, OnnxScope& scope) {
        addWeight(proto.name(), withErrorContext(proto.name(), [&] { return tensorFromOnnx(proto, file_); }),
                  scope);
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

    /// PyTorch's exporter stores equal weights once, and writes the others as Identity nodes. This turns such
    /// an Identity back into a weight, and returns whether it did.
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
        requireNodeCount(graph_.size());
        if (takeAsWeight(proto, scope))
            return;
        const std::string name = proto.name().empty()
                                     ? std::format("{}_{}", proto.op_type(), nodeCounts_[scope.parent])
                                     : proto.name();
        ++nodeCounts_[scope.parent];
        Node node{.name = pathIn(graph_, scope.parent, validUtf8(name)),
                  .op = validUtf8(proto.op_type()),
                  .domain = canonicalDomain(proto.domain()),
                  .parent = scope.parent};
        for (const std::string& output : proto.output())
            node.outputs.push_back(output.empty() ? "" : scope.valuePrefix + validUtf8(output));
        const onnx::FunctionProto* function = functions_.calledBy(proto);
        withErrorContext(validUtf8(name), [&] {
            if (function)
                addInstance(node, proto, *function, scope);
            else if (node.domain.empty() && node.op == "If")
                addIf(node, proto, scope);
            else if (node.domain.empty() && node.op == "Loop")
                addLoop(node, proto, scope);
            else if (registry_.find(node))
                addOperator(node, proto, scope);
            else
                addWithoutKernel(node, proto, scope);
        });
    }

    /// A node that cannot be expanded stays as it is, so that it can be shown and exported.
    void addWithoutKernel(Node node, const onnx::NodeProto& proto, OnnxScope& scope) {
        try {
            if (addByDefinition(node, proto, scope))
                return;
        } catch (const UnsupportedForm& form) {
            node.attributes[std::string(refusalAttribute)] = validUtf8(form.what());
        }
        addOperator(std::move(node), proto, scope);
    }

    static std::int64_t opsetOf(const Node& node, const OnnxScope& scope) {
        if (!scope.opsets.contains(node.domain))
            fail("the model states no opset for the domain '{}' of {}", node.domain, node.op);
        return scope.opsets.at(node.domain);
    }

    /// Expands an operator that has no kernel into the operators that define it. Returns false if it cannot.
    bool addByDefinition(Node node, const onnx::NodeProto& proto, OnnxScope& scope) {
        onnx::NodeProto resolved = resolvedNode(proto, scope.functionAttributes);
        resolved.set_domain(node.domain);
        if (node.is("Scan")) {
            const auto rankOf = [&](const std::string& value) {
                const onnx::TypeProto* type = scope.types->find(value);
                return type && type->tensor_type().has_shape()
                           ? std::optional(type->tensor_type().shape().dim_size())
                           : std::nullopt;
            };
            const std::string prefix = unusedName(localName(graph_, node), [this](const std::string& taken) {
                return !scanNames_.insert(taken).second;
            });
            const std::vector<onnx::NodeProto> parts =
                scanAsLoop(resolved, opsetOf(node, scope), prefix + "/", rankOf);
            for (const onnx::NodeProto& part : parts)
                addNode(part, scope);
            return !parts.empty();
        }
        const std::optional<OnnxComposite> composite =
            expandComposite(resolved, opsetOf(node, scope), *scope.types, helper_);
        if (!composite)
            return false;
        // Instances of one module are edited together, so only those with the same body share its name.
        std::string& name = compositeNames_[composite->function.SerializeAsString() +
                                            join(proto.input(), "", [](const std::string& input) {
                                                return input.empty() ? "0" : "1";
                                            })];
        if (name.empty())
            name = unusedName(node.op, [this](const std::string& taken) {
                return std::ranges::count(compositeNames_ | std::views::values, taken) > 0;
            });
        node.op = name;
        std::erase(node.outputs, "");
        addInstance(std::move(node), composite->call, composite->function, scope);
        return true;
    }

    /// A file may leave out results that the operator's kernel writes anyway.
    void fitOutputs(Node& node) const {
        const Operator* definition = registry_.find(node);
        const auto isSpare = [&](int port) {
            const OutputPort* output = definition ? definition->outputPort(port) : nullptr;
            return !output || output->optional;
        };
        while (!node.outputs.empty() && node.outputs.back().empty() && isSpare(node.outputCount() - 1))
            node.outputs.pop_back();
        while (!node.hasBody() && !isSpare(node.outputCount()) && !definition->outputs.back().variadic)
            node.outputs.emplace_back();
    }

    NodeId addAndDefine(Node node, const onnx::NodeProto& proto, OnnxScope& scope, Texts reads) {
        fitOutputs(node);
        const NodeId id = graph_.add(std::move(node));
        for (int port = 0; port < proto.output_size(); ++port) {
            if (!proto.output(port).empty())
                scope.define(proto.output(port), Value{id, port});
        }
        wiring_.addReader(id, scope, std::move(reads));
        return id;
    }

    void addOperator(Node node, const onnx::NodeProto& proto, OnnxScope& scope) {
        node.opset = static_cast<int>(opsetOf(node, scope));
        std::set<std::string> captured;
        for (const auto& [name, attribute] : resolvedAttributes(proto, scope.functionAttributes)) {
            readOnnxAttribute(*attribute, name, node.op, file_, node.attributes);
            captured.merge(namesCapturedBy(*attribute));
        }
        Texts reads(proto.input().begin(), proto.input().end());
        reads.insert(reads.end(), captured.begin(), captured.end());
        if (!captured.empty())
            node.attributes[std::string(capturedAttribute)] = Texts(captured.begin(), captured.end());
        addAndDefine(std::move(node), proto, scope, std::move(reads));
    }

    OnnxScope& nestedIn(OnnxScope& outer, NodeId parent) {
        return wiring_.addScope({.outer = &outer,
                                 .parent = parent,
                                 .depth = outer.depth + 1,
                                 .valuePrefix = outer.valuePrefix,
                                 .opsets = outer.opsets,
                                 .functionAttributes = outer.functionAttributes});
    }

    /// Inlines both branches into the enclosing graph, with Switches in front and a Merge for each output.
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

    /// Imports a call of a local function as an instance of a module. An omitted input gets no port.
    void addInstance(Node node, const onnx::NodeProto& proto, const onnx::FunctionProto& function,
                     OnnxScope& scope) {
        if (proto.input_size() > function.input_size() || proto.output_size() > function.output_size())
            fail("it has more inputs or outputs than the function {}", node.op);
        node.attributes["module"] = std::exchange(node.op, "Module");
        node.domain = ownDomain;
        Texts reads(proto.input().begin(), proto.input().end());
        std::erase(reads, "");
        const NodeId instance = addAndDefine(std::move(node), proto, scope, std::move(reads));

        OnnxScope& body =
            wiring_.addScope({.parent = instance,
                              .depth = scope.depth + 1,
                              .valuePrefix = pathIn(graph_, instance, {}),
                              .opsets = scope.opsets,
                              .functionAttributes = resolvedAttributes(proto, scope.functionAttributes)});
        readOpsets(function.opset_import(), body);
        for (const auto& fallback : function.attribute_proto())
            body.functionAttributes.emplace(fallback.name(), &fallback);
        body.types = std::make_shared<OnnxValueTypes>(*scope.types, proto, function, body.opsets,
                                                      body.functionAttributes);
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
    OnnxFunctions functions_{model_};
    Path file_;
    const Registry& registry_;
    OnnxHelper& helper_;
    Graph graph_;
    OnnxWiring wiring_{graph_};
    /// Counted per parent, so that a function's instances name their nodes alike.
    std::map<NodeId, std::size_t> nodeCounts_;
    std::set<std::string> scanNames_;
    std::map<std::string, std::string> compositeNames_; ///< By their serialised bodies.
};

} // namespace

Graph importOnnx(onnx::ModelProto& model, const Path& file, const Registry& registry,
                 const Progress& progress, const ReadWeights& weights) {
    refuseBlockedLayout(*model.mutable_graph());
    OnnxHelper helper;
    liftOldOpset(model, helper);
    return Importer(model, file, registry, helper).run(progress, weights);
}

onnx::ModelProto parseOnnxModel(const std::string& content) {
    onnx::ModelProto model;
    if (!model.ParseFromString(content) || !model.has_graph()) {
        const bool startsAsOnnx = content.starts_with('\x08'); // Field 1, the IR version.
        fail("{}", startsAsOnnx ? "the ONNX model is cut short or damaged" : "it is not an ONNX model");
    }
    return model;
}

} // namespace ty
