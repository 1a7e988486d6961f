// Before: last, ys = Scan(first, xs) { body(state, x) }
// After:  last, ys = Loop(length of xs, first) { body(state, Gather(xs, iteration)) }

#include "engine/io/onnx/import/scan.h"

#include "engine/core/error.h"
#include "engine/ir/attribute.h"

#include <algorithm>
#include <numeric>
#include <onnx/defs/attr_proto_util.h>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

/// Before this opset, all inputs and outputs of a Scan have a leading batch axis.
constexpr std::int64_t unbatchedScanOpset = 9;

using ProtoNodes = std::vector<onnx::NodeProto>;

struct ScanParts {
    std::string prefix;
    onnx::GraphProto body;
    Texts inputs;
    Texts outputs;
    int states = 0;
    Integers inputAxes, inputDirections, outputAxes, outputDirections; ///< Missing entries are 0.
};

std::int64_t entryOf(const Integers& list, int index) { return index < std::ssize(list) ? list[index] : 0; }

/// Returns `output`, which names both the node and its result.
std::string appendNode(ProtoNodes& nodes, const std::string& op, const Texts& inputs,
                       const std::string& output, const std::vector<onnx::AttributeProto>& attributes = {}) {
    onnx::NodeProto& node = nodes.emplace_back();
    node.set_op_type(op);
    node.set_name(output);
    node.mutable_input()->Assign(inputs.begin(), inputs.end());
    node.add_output(output);
    node.mutable_attribute()->Assign(attributes.begin(), attributes.end());
    return output;
}

std::string appendInteger(ProtoNodes& nodes, std::int64_t value, const std::string& output) {
    onnx::TensorProto scalar;
    scalar.set_data_type(onnx::TensorProto::INT64);
    scalar.add_int64_data(value);
    return appendNode(nodes, "Constant", {}, output, {onnx::MakeAttribute("value", scalar)});
}

void addScalarPort(onnx::ValueInfoProto& port, const std::string& name, onnx::TensorProto::DataType element) {
    port.set_name(name);
    port.mutable_type()->mutable_tensor_type()->set_elem_type(element);
    port.mutable_type()->mutable_tensor_type()->mutable_shape();
}

/// With `collectsOrder`, the body has an extra last output: the iteration index counted from the end.
onnx::GraphProto loopBodyFor(const ScanParts& scan, const std::string& length, bool collectsOrder) {
    const std::string iteration = scan.prefix + "iteration";
    const std::string fromEnd = scan.prefix + "iteration from end";
    ProtoNodes nodes;
    if (collectsOrder || std::ranges::count(scan.inputDirections, 1) > 0) {
        const std::string left =
            appendNode(nodes, "Sub", {length, iteration}, scan.prefix + "iterations left");
        appendNode(nodes, "Sub", {left, appendInteger(nodes, 1, scan.prefix + "one")}, fromEnd);
    }
    onnx::GraphProto body = scan.body;
    body.clear_input();
    addScalarPort(*body.add_input(), iteration, onnx::TensorProto::INT64);
    addScalarPort(*body.add_input(), scan.prefix + "running", onnx::TensorProto::BOOL);
    for (int port = 0; port < scan.body.input_size(); ++port) {
        const int scanned = port - scan.states;
        *(scanned < 0 ? body.add_input() : body.add_value_info()) = scan.body.input(port);
        if (scanned >= 0)
            appendNode(nodes, "Gather",
                       {scan.inputs[port], entryOf(scan.inputDirections, scanned) == 1 ? fromEnd : iteration},
                       scan.body.input(port).name(),
                       {onnx::MakeAttribute("axis", entryOf(scan.inputAxes, scanned))});
    }
    body.clear_output();
    addScalarPort(*body.add_output(),
                  appendNode(nodes, "Identity", {scan.prefix + "running"}, scan.prefix + "go on"),
                  onnx::TensorProto::BOOL);
    body.mutable_output()->MergeFrom(scan.body.output());
    if (collectsOrder)
        addScalarPort(*body.add_output(), fromEnd, onnx::TensorProto::INT64);
    body.mutable_node()->Assign(nodes.begin(), nodes.end());
    body.mutable_node()->MergeFrom(scan.body.node());
    return body;
}

/// The permutation that moves the first axis to `axis`.
Integers firstAxisMovedTo(std::int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        fail("there is no axis {} in a result of rank {}", axis, rank);
    Integers order(rank - 1);
    std::iota(order.begin(), order.end(), 1);
    order.insert(order.begin() + (axis + rank) % rank, 0);
    return order;
}

ProtoNodes loopFor(const ScanParts& scan, const RankOf& rankOf) {
    ProtoNodes nodes;
    const std::string shape = appendNode(nodes, "Shape", {scan.inputs[scan.states]}, scan.prefix + "shape");
    const std::string length = appendNode(
        nodes, "Gather", {shape, appendInteger(nodes, entryOf(scan.inputAxes, 0), scan.prefix + "axis")},
        scan.prefix + "length");
    const bool collectsOrder = std::ranges::count(scan.outputDirections, 1) > 0;
    Texts inputs{length, ""};
    inputs.insert(inputs.end(), scan.inputs.begin(), scan.inputs.begin() + scan.states);
    appendNode(nodes, "Loop", inputs, scan.prefix + "loop",
               {onnx::MakeAttribute("body", loopBodyFor(scan, length, collectsOrder))});

    const std::size_t loop = nodes.size() - 1;
    nodes[loop].clear_output();
    for (int port = 0; port < std::ssize(scan.outputs); ++port) {
        const std::string& name = scan.outputs[port];
        const bool isCollected = port >= scan.states && !name.empty();
        const bool reverses = isCollected && entryOf(scan.outputDirections, port - scan.states) == 1;
        const std::int64_t axis = isCollected ? entryOf(scan.outputAxes, port - scan.states) : 0;
        std::string value =
            reverses || axis != 0 ? std::format("{}{} by iteration", scan.prefix, name) : name;
        nodes[loop].add_output(value);
        if (reverses)
            value = appendNode(nodes, "Gather", {value, scan.prefix + "order"},
                               axis != 0 ? std::format("{}{} reversed", scan.prefix, name) : name);
        if (axis == 0)
            continue;
        const std::optional<int> rank = rankOf(name);
        if (!rank)
            return {};
        appendNode(nodes, "Transpose", {value}, name,
                   {onnx::MakeAttribute("perm", firstAxisMovedTo(axis, *rank))});
    }
    if (collectsOrder)
        nodes[loop].add_output(scan.prefix + "order");
    return nodes;
}

/// Wraps the scan of one sample in an outer scan over the batch.
ScanParts overBatch(ScanParts scan, const RankOf& rankOf) {
    ScanParts outer{scan.prefix + "batch/", {}, scan.inputs, scan.outputs};
    for (int port = 0; std::string& name : scan.inputs)
        outer.body.add_input()->set_name(name = std::format("{}sample input {}", scan.prefix, port++));
    for (int port = 0; std::string& name : scan.outputs)
        outer.body.add_output()->set_name(name = std::format("{}sample output {}", scan.prefix, port++));
    for (const onnx::NodeProto& node : loopFor(scan, rankOf))
        *outer.body.add_node() = node;
    return outer;
}

} // namespace

ProtoNodes scanAsLoop(const onnx::NodeProto& scan, std::int64_t opset, const std::string& prefix,
                      const RankOf& rankOf) {
    const auto attribute = [&](std::string_view name) -> const onnx::AttributeProto& {
        const auto found = std::ranges::find(scan.attribute(), name, &onnx::AttributeProto::name);
        return found == scan.attribute().end() ? onnx::AttributeProto::default_instance() : *found;
    };
    const auto list = [&](std::string_view name) {
        return Integers(attribute(name).ints().begin(), attribute(name).ints().end());
    };
    const bool isBatched = opset < unbatchedScanOpset;
    ScanParts parts{prefix,
                    attribute("body").g(),
                    {scan.input().begin(), scan.input().end()},
                    {scan.output().begin(), scan.output().end()},
                    0,
                    list("scan_input_axes"),
                    list(isBatched ? "directions" : "scan_input_directions"),
                    list("scan_output_axes"),
                    list("scan_output_directions")};
    if (isBatched && !parts.inputs.empty()) {
        if (!parts.inputs[0].empty())
            return {};
        parts.inputs.erase(parts.inputs.begin());
    }
    const std::int64_t scanned = attribute("num_scan_inputs").i();
    if (scanned < 1 || scanned > std::ssize(parts.inputs) ||
        parts.body.input_size() != std::ssize(parts.inputs) || parts.body.output_size() != scan.output_size())
        fail("its inputs and outputs do not match its body and its num_scan_inputs");
    parts.states = static_cast<int>(std::ssize(parts.inputs) - scanned);
    return loopFor(isBatched ? overBatch(parts, rankOf) : parts, rankOf);
}

} // namespace ty
