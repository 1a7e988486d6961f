#include "engine/io/onnx/import/lifting.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/io/onnx/import/value_types.h"

#include <algorithm>
#include <numeric>
#include <onnx/defs/attr_proto_util.h>

namespace ty {
namespace {

/// Before opset 7, a PRelu's vector of slopes applies along the channels; from 7 it broadcasts along the last
/// axis. libonnx's converter ignores the difference, so this unsqueezes the slopes.
void keepSlopesOnChannels(onnx::ModelProto& model, OnnxHelper& helper) {
    OnnxValueTypes types(helper, model, {{"", oldestOpset - 1}});
    onnx::GraphProto rewritten;
    for (onnx::NodeProto node : model.graph().node()) {
        const auto rankAt = [&](int port) {
            const onnx::TypeProto* type = types.find(node.input(port));
            if (!type || !type->tensor_type().has_shape())
                throw OnnxFault(std::format("the rank of '{}' is not known", node.input(port)));
            return type->tensor_type().shape().dim_size();
        };
        if (node.op_type() == "PRelu" && node.input_size() == 2 && node.output_size() == 1 &&
            rankAt(1) == 1 && rankAt(0) > 2) {
            std::vector<std::int64_t> axes(rankAt(0) - 2);
            std::iota(axes.begin(), axes.end(), 1);
            onnx::NodeProto& unsqueeze = *rewritten.add_node();
            unsqueeze.set_op_type("Unsqueeze");
            *unsqueeze.add_attribute() = onnx::MakeAttribute("axes", axes);
            unsqueeze.add_input(node.input(1));
            unsqueeze.add_output(node.output(0) + " slopes");
            node.set_input(1, unsqueeze.output(0));
        }
        *rewritten.add_node() = std::move(node);
    }
    model.mutable_graph()->mutable_node()->Swap(rewritten.mutable_node());
}

/// The model's opset if it is older than `oldestOpset`, and otherwise empty.
std::optional<std::int64_t> oldOpsetOf(const onnx::ModelProto& model) {
    for (const onnx::OperatorSetIdProto& opset : model.opset_import()) {
        if ((opset.domain().empty() || opset.domain() == "ai.onnx") && opset.version() < oldestOpset)
            return opset.version();
    }
    return std::nullopt;
}

} // namespace

bool needsLifting(const onnx::ModelProto& model) { return oldOpsetOf(model).has_value(); }

void liftOldOpset(onnx::ModelProto& model, OnnxHelper& helper) {
    const std::optional<std::int64_t> opset = oldOpsetOf(model);
    if (!opset)
        return;
    try {
        keepSlopesOnChannels(model, helper);
        model = helper.convert(std::move(model), oldestOpset);
    } catch (const OnnxFault& error) {
        // The message of a failed assertion starts with a location in libonnx's source, which is cut off.
        constexpr std::string_view mark = "failed:";
        std::string_view reason = error.what();
        if (const std::size_t at = reason.find(mark); at != std::string_view::npos)
            reason.remove_prefix(at + mark.size());
        fail("it uses opset {}, and could not be lifted to opset {}: {}", *opset, oldestOpset,
             trimmed(reason));
    }
}

} // namespace ty
