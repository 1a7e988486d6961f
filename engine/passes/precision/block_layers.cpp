#include "engine/passes/precision/block_layers.h"

#include "engine/ir/appending.h"
#include "engine/ops/builtin.h"
#include "engine/ops/common/decoder_layers.h"

namespace ty {

Binding bindShared(Graph& graph, const std::string& name, const Tensor& tensor, WeightRole role) {
    const auto same = graph.weights().find(name);
    if (same != graph.weights().end() && same->second.tensor.contentHash() != tensor.contentHash())
        return bindShared(graph, name + "_2", tensor, role);
    graph.setWeight(name, {tensor, role});
    return {name};
}

void makeBlockProduct(Graph& graph, NodeId id, const std::string& weightName, const BlockMatrix& matrix,
                      std::int64_t depth, const Source& bias) {
    using namespace ops::block_product;
    Node node = graph.node(id);
    node.op = name.type;
    node.domain = name.domain;
    node.opset = 1;
    node.sizesParameters = false;
    node.attributes = {{"K", depth},
                       {"N", matrix.codes.extents()[0]},
                       {"bits", matrix.bits},
                       {"block_size", matrix.blockLength},
                       {"accuracy_level", allowsBytes}};
    node.inputs = {node.source(Input), bindShared(graph, weightName + ".codes", matrix.codes),
                   bindShared(graph, weightName + ".scales", matrix.scales)};
    if (matrix.zeroPoints)
        node.setInput(ZeroPoints, bindShared(graph, weightName + ".zero_points", *matrix.zeroPoints));
    node.setInput(Bias, bias);
    graph.put(std::move(node));
}

Value appendBlockLookUp(Graph& graph, const std::string& name, const BlockMatrix& table, const Source& ids,
                        int rank, NodeId parent) {
    const auto add = [&](const std::string& part, const char* op, std::vector<Source> inputs,
                         Attributes attributes = {}) {
        return appendNode(graph, name + "/" + part, builtinOperators().get(op), std::move(inputs),
                          std::move(attributes), parent);
    };
    const auto rowsOf = [&](const std::string& part, const Tensor& all) {
        return add(part, "Gather", {bindShared(graph, name + "." + part, all), ids});
    };
    const auto ofBlocks = [&](const std::string& part, const Tensor& all) -> Source {
        return add("block_" + part, "Unsqueeze",
                   {rowsOf(part, all), bindShared(graph, "last_axis", Tensor::fromIntegers({-1}))});
    };
    const Value codes = add("floats", "Cast", {rowsOf("codes", table.codes)},
                            {{"to", std::int64_t{traitsOf(ElementType::F32).onnxCode}}});
    const Source zero =
        table.zeroPoints ? ofBlocks("zero_points", *table.zeroPoints)
                         : bindShared(graph, "middle_code", Tensor::fromValues(ElementType::F32, {}, {128}));
    const Value values =
        add("values", "Mul", {add("centred", "Sub", {codes, zero}), ofBlocks("scales", table.scales)});
    Integers shape(rank);
    shape.push_back(table.codes.size() / table.codes.extents()[0]);
    return add("rows", "Reshape", {values, bindShared(graph, name + ".shape", Tensor::fromIntegers(shape))});
}

} // namespace ty
