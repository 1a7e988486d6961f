#include "engine/io/onnx/export/node_writer.h"

#include "engine/core/error.h"
#include "engine/io/onnx/export/draft.h"
#include "engine/io/onnx/tensor.h"
#include "engine/io/onnx/types.h"

#include <onnx/onnx_pb.h>

namespace ty {
namespace {

struct OnnxAttributeFiller {
    using Proto = onnx::AttributeProto;
    Proto& proto;

    void operator()(std::int64_t number) const {
        proto.set_type(Proto::INT);
        proto.set_i(number);
    }
    void operator()(float number) const {
        proto.set_type(Proto::FLOAT);
        proto.set_f(number);
    }
    void operator()(const std::string& text) const {
        proto.set_type(Proto::STRING);
        proto.set_s(text);
    }
    void operator()(const Integers& list) const {
        proto.set_type(Proto::INTS);
        proto.mutable_ints()->Assign(list.begin(), list.end());
    }
    void operator()(const Reals& list) const {
        proto.set_type(Proto::FLOATS);
        proto.mutable_floats()->Assign(list.begin(), list.end());
    }
    void operator()(const Texts& list) const {
        proto.set_type(Proto::STRINGS);
        proto.mutable_strings()->Assign(list.begin(), list.end());
    }
    void operator()(const Shape& shape) const {
        if (!isConcrete(shape))
            fail("ONNX has no open sizes in attributes, but '{}' is {}", proto.name(), toString(shape));
        (*this)(toExtents(shape));
    }
    void operator()(const Tensor& tensor) const {
        proto.set_type(Proto::TENSOR);
        fillOnnxTensor(*proto.mutable_t(), tensor);
    }
};

/// ONNX forbids a subgraph to shadow an outer name, so every use of such a name can be renamed.
void renameOuterValues(onnx::NodeProto& proto, const std::map<std::string, std::string>& names) {
    const auto rename = [&](std::string& name) { name = names.contains(name) ? names.at(name) : name; };
    forEachGraphIn(proto, [&](onnx::GraphProto& graph) {
        for (onnx::NodeProto& node : *graph.mutable_node())
            std::ranges::for_each(*node.mutable_input(), rename);
        for (onnx::ValueInfoProto& output : *graph.mutable_output())
            rename(*output.mutable_name());
    });
}

} // namespace

void fillOnnxNode(onnx::NodeProto& proto, const Node& node, Texts inputs) {
    proto.set_op_type(node.op);
    if (!node.domain.empty())
        proto.set_domain(node.domain);
    std::map<std::string, std::string> outerNames;
    if (const auto* captured = attributeOf<Texts>(node, capturedAttribute)) {
        for (const std::string& name : *captured | std::views::reverse) {
            if (inputs.empty() || inputs.back().empty())
                fail("its graph reads '{}', which is not connected", name);
            outerNames[name] = inputs.back();
            inputs.pop_back();
        }
    }
    while (!inputs.empty() && inputs.back().empty())
        inputs.pop_back();
    proto.mutable_input()->Assign(inputs.begin(), inputs.end());

    for (const auto& [name, value] : node.attributes) {
        if (name == capturedAttribute || name == refusalAttribute)
            continue;
        onnx::AttributeProto& attribute = *proto.add_attribute();
        if (!name.starts_with(opaquePrefix)) {
            attribute.set_name(name);
            std::visit(OnnxAttributeFiller{attribute}, value);
            continue;
        }
        const auto* stored = std::get_if<Tensor>(&value);
        if (!stored || !attribute.ParseFromString(std::string(asText(stored->bytes()))))
            fail("its attribute '{}' is damaged", name);
        attribute.set_name(name.substr(opaquePrefix.size()));
    }
    renameOuterValues(proto, outerNames);
}

} // namespace ty
