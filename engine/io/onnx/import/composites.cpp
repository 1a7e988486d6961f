#include "engine/io/onnx/import/composites.h"

#include "engine/io/onnx/import/errata.h"
#include "engine/io/onnx/import/expansions/expansions.h"

#include <onnx/defs/schema.h>

namespace ty {
namespace {

std::optional<onnx::FunctionProto> bodyFor(const onnx::OpSchema& schema, const onnx::NodeProto& node,
                                           int opset, OnnxValueTypes& types, OnnxHelper& helper) {
    schema.Verify(node);
    if (const onnx::FunctionProto* fixed = schema.GetFunction(opset))
        return *fixed;
    if (!schema.HasContextDependentFunction())
        return std::nullopt;
    std::vector<onnx::TypeProto> inputs;
    for (const std::string& name : node.input()) {
        const onnx::TypeProto* type = name.empty() ? &onnx::TypeProto::default_instance() : types.find(name);
        if (!type)
            return std::nullopt;
        inputs.push_back(*type);
    }
    onnx::FunctionProto built = helper.buildFunction(node, opset, inputs);
    applyErrata(node, built);
    return built;
}

} // namespace

std::optional<OnnxComposite> expandComposite(const onnx::NodeProto& node, std::int64_t opset,
                                             OnnxValueTypes& types, OnnxHelper& helper) {
    const onnx::OpSchema* schema =
        onnx::OpSchemaRegistry::Schema(node.op_type(), static_cast<int>(opset), node.domain());
    std::optional<onnx::FunctionProto> function;
    try {
        function = expansionOf(node, types);
        if (!function && schema)
            function = bodyFor(*schema, node, static_cast<int>(opset), types, helper);
    } catch (const OnnxFault&) {
        return std::nullopt;
    } catch (const Error&) {
        throw; // The form is not supported, or the helper cannot start.
    } catch (const std::exception&) {
        return std::nullopt; // The node violates its schema, so it stays unexpanded and gets a diagnostic.
    }
    if (!function || node.output_size() > function->output_size())
        return std::nullopt;

    OnnxComposite composite{node, *function};
    composite.call.clear_output();
    composite.function.clear_output();
    for (int port = 0; port < node.output_size(); ++port) {
        if (node.output(port).empty())
            continue;
        composite.call.add_output(node.output(port));
        composite.function.add_output(function->output(port));
    }
    if (!schema)
        return composite;
    for (const auto& [name, attribute] : schema->attributes()) {
        if (attribute.default_value.has_type())
            *composite.function.add_attribute_proto() = attribute.default_value;
    }
    return composite;
}

} // namespace ty
