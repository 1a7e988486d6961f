#include "engine/io/onnx_import.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/io/graph_json.h"
#include "engine/io/onnx_tensor.h"
#include "engine/ir/verifier.h"

#include <algorithm>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

constexpr std::int64_t oldestOpset = 7;
constexpr std::int64_t newestOpset = 27;

/// Before this IR version, every initializer had to be listed as an input too.
constexpr std::int64_t overridableInitializersIr = 4;

std::string canonicalDomain(const std::string& domain) {
    return domain == "ai.onnx" ? "" : validUtf8(domain);
}

Shape shapeFromOnnx(const onnx::TensorShapeProto& proto) {
    Shape shape;
    for (const auto& dim : proto.dim()) {
        const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
        shape.push_back(fixed ? Dim(dim.dim_value()) : Dim::named(validUtf8(dim.dim_param())));
    }
    return shape;
}

class Importer {
public:
    Importer(onnx::ModelProto& model, Path folder, const Registry& registry)
        : model_(model), folder_(std::move(folder)), registry_(registry) {}

    Graph run() && {
        readOpsets();
        readInitializers();
        for (const auto& input : model_.graph().input())
            blaming(input.name(), [&] { addInput(input); });
        for (const auto& node : model_.graph().node())
            addOperator(node);
        for (const auto& output : model_.graph().output())
            pending_.emplace_back(addInterfaceNode("Output", output.name(), {}), Texts{output.name()});
        // Wiring comes last, so the file's nodes may be in any order.
        for (const auto& [id, names] : pending_)
            blaming(std::string(graph_.node(id).name), [&] { connectInputs(id, names); });
        graph_.removeUnusedWeights();
        verify(graph_);
        return std::move(graph_);
    }

private:
    void readOpsets() {
        for (const auto& entry : model_.opset_import())
            opsets_[canonicalDomain(entry.domain())] = entry.version();
        if (opsets_.empty())
            fail("it states no opset, so it is cut short or not an ONNX model");
        if (const auto own = opsets_.find("");
            own != opsets_.end() && (own->second < oldestOpset || own->second > newestOpset))
            fail("it uses opset {}, and opsets {} to {} are supported", own->second, oldestOpset,
                 newestOpset);
    }

    void readInitializers() {
        if (model_.graph().sparse_initializer_size() > 0)
            fail("it has sparse initializers, which are not supported");
        for (auto& proto : *model_.mutable_graph()->mutable_initializer()) {
            addWeight(proto.name(), blaming(proto.name(), [&] { return tensorFromOnnx(proto, folder_); }));
            onnx::TensorProto().Swap(&proto); // Frees the file's copy before the next is made.
        }
    }

    void addWeight(const std::string& name, const Tensor& tensor) {
        const std::string stored = unusedName(
            validUtf8(name), [this](const std::string& taken) { return graph_.weights().contains(taken); });
        graph_.setWeight(stored, {tensor});
        define(name, Binding{stored});
    }

    void define(const std::string& name, const Source& source) {
        if (!sources_.emplace(name, source).second)
            fail("the value '{}' is defined twice", name);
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

    void addInput(const onnx::ValueInfoProto& input) {
        const auto initializer = sources_.find(input.name());
        const bool hasDefault =
            initializer != sources_.end() && std::holds_alternative<Binding>(initializer->second);
        if (hasDefault && model_.ir_version() < overridableInitializersIr)
            return;
        if (!input.type().has_tensor_type())
            fail("this input is a sequence, map or optional; only tensors are supported");
        const auto& type = input.type().tensor_type();
        Attributes attributes{{"type", std::string(nameOf(elementFromOnnx(type.elem_type())))}};
        if (type.has_shape())
            attributes["shape"] = shapeFromOnnx(type.shape());
        const NodeId id = addInterfaceNode("Input", input.name(), std::move(attributes));
        if (hasDefault)
            graph_.connect({id, 0}, sources_.extract(initializer).mapped());
        define(input.name(), Value{id, 0});
    }

    /// PyTorch's exporter writes distinct weights that happen to be equal as Identities of one.
    bool takeAsWeight(const onnx::NodeProto& proto) {
        if (proto.op_type() != "Identity" || !canonicalDomain(proto.domain()).empty() ||
            proto.input_size() != 1 || proto.output_size() != 1)
            return false;
        const auto source = sources_.find(proto.input(0));
        const auto* binding = source == sources_.end() ? nullptr : std::get_if<Binding>(&source->second);
        if (binding)
            addWeight(proto.output(0), graph_.weights().at(binding->weight).tensor);
        return binding != nullptr;
    }

    void addOperator(const onnx::NodeProto& proto) {
        if (takeAsWeight(proto))
            return;
        Node node{.name =
                      validUtf8(proto.name().empty() ? std::format("{}_{}", proto.op_type(), pending_.size())
                                                     : proto.name()),
                  .op = validUtf8(proto.op_type()),
                  .domain = canonicalDomain(proto.domain())};
        blaming(node.name, [&] {
            if (!opsets_.contains(node.domain))
                fail("the model states no opset for the domain '{}' of {}", node.domain, node.op);
            node.opset = static_cast<int>(opsets_.at(node.domain));
            for (const auto& attribute : proto.attribute())
                node.attributes[validUtf8(attribute.name())] = readAttribute(attribute, node.op);
        });
        std::ranges::transform(proto.output(), std::back_inserter(node.outputs), validUtf8);
        while (!node.outputs.empty() && node.outputs.back().empty())
            node.outputs.pop_back();

        const NodeId id = graph_.add(std::move(node));
        for (int port = 0; port < proto.output_size(); ++port) {
            if (!proto.output(port).empty())
                define(proto.output(port), Value{id, port});
        }
        pending_.emplace_back(id, Texts(proto.input().begin(), proto.input().end()));
    }

    Attribute readAttribute(const onnx::AttributeProto& proto, const std::string& op) const {
        using Proto = onnx::AttributeProto;
        switch (proto.type()) {
        case Proto::INT: return std::int64_t{proto.i()};
        case Proto::FLOAT: return proto.f();
        case Proto::STRING: return validUtf8(proto.s());
        case Proto::INTS: return Integers(proto.ints().begin(), proto.ints().end());
        case Proto::FLOATS: return Reals(proto.floats().begin(), proto.floats().end());
        case Proto::TENSOR: return tensorFromOnnx(proto.t(), folder_);
        case Proto::STRINGS: {
            Texts texts;
            std::ranges::transform(proto.strings(), std::back_inserter(texts), validUtf8);
            return texts;
        }
        default:
            fail("the operator '{}' is not supported: its attribute '{}' is a {}", op, proto.name(),
                 lowerCase(Proto::AttributeType_Name(proto.type())));
        }
    }

    void connectInputs(NodeId id, const Texts& names) {
        const Operator* definition = registry_.find(graph_.node(id));
        for (int port = 0; port < std::ssize(names); ++port) {
            if (names[port].empty())
                continue;
            const auto source = sources_.find(names[port]);
            if (source == sources_.end())
                fail("it reads '{}', which nothing in the model gives", names[port]);
            graph_.connect({id, port}, source->second);
            const InputPort* input = definition ? definition->inputPort(port) : nullptr;
            if (const auto* binding = std::get_if<Binding>(&source->second);
                binding && input && input->kind == PortKind::Parameter)
                graph_.setWeight(binding->weight, {graph_.weights().at(binding->weight).tensor, input->role});
        }
    }

    onnx::ModelProto& model_;
    Path folder_;
    const Registry& registry_;
    Graph graph_;
    std::map<std::string, std::int64_t> opsets_;
    std::map<std::string, Source> sources_;         ///< By ONNX's value names.
    std::vector<std::pair<NodeId, Texts>> pending_; ///< Nodes with the names that they read.
};

} // namespace

Graph importOnnx(std::string content, const Path& folder, const Registry& registry) {
    onnx::ModelProto model;
    if (!model.ParseFromString(content) || !model.has_graph()) {
        const bool startsAsOnnx = content.starts_with('\x08'); // Field 1, the IR version.
        fail("{}", startsAsOnnx ? "the ONNX model is cut short or damaged" : "it is not an ONNX model");
    }
    std::string().swap(content);
    return Importer(model, folder, registry).run();
}

} // namespace ty
