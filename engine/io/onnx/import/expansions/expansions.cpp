#include "engine/io/onnx/import/expansions/expansions.h"

#include "engine/io/onnx/import/expansions/families.h"

#include <algorithm>

namespace ty {
namespace {

const expansions::Expansions& allExpansions() {
    using namespace expansions;
    static const Expansions all = [] {
        Expansions joined;
        for (const auto family : {fusedLayers, norms, attention, rotaryEmbedding, staticallyQuantised,
                                  dynamicallyQuantised, optimizers})
            std::ranges::copy(family(), std::back_inserter(joined));
        return joined;
    }();
    return all;
}

} // namespace

std::optional<onnx::FunctionProto> expansionOf(const onnx::NodeProto& node, OnnxValueTypes& types) {
    const auto found = std::ranges::find_if(allExpansions(), [&](const expansions::Expansion& expansion) {
        return expansion.domain == node.domain() && expansion.type == node.op_type();
    });
    if (found == allExpansions().end())
        return std::nullopt;
    BodyBuilder body(node, split(found->inputs, ' '), types);
    found->build(body);
    return std::move(body).finish();
}

void declareExpandedResults(onnx::GraphProto& graph) {
    // An attention's mask means different things at different ranks, and often comes from this operator.
    for (const onnx::NodeProto& node : graph.node()) {
        if (node.domain() != microsoftDomain || !node.op_type().ends_with("EmbedLayerNormalization") ||
            node.output_size() < 2 || node.output(1).empty())
            continue;
        onnx::ValueInfoProto& lengths = *graph.add_value_info();
        lengths.set_name(node.output(1));
        lengths.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::INT32);
        lengths.mutable_type()->mutable_tensor_type()->mutable_shape()->add_dim();
    }
}

} // namespace ty
