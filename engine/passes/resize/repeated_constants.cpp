#include "engine/passes/resize/repeated_constants.h"

#include "engine/ir/weights.h"
#include "engine/ops/common/rules.h"

namespace ty {
namespace {

std::optional<Tensor> repeatedTo(const Tensor& tensor, int axis, std::int64_t size) {
    if (!isFloat(tensor.element()) || axis >= std::ssize(tensor.extents()) || tensor.size() == 0)
        return std::nullopt;
    const ops::AxisSplit split = ops::splitAtAxis(tensor.extents(), axis);
    for (std::int64_t line = 0; line < split.lineCount(); ++line) {
        for (std::int64_t place = 1; place < split.length; ++place) {
            if (tensor.at(split.offset(line, place)) != tensor.at(split.offset(line, 0)))
                return std::nullopt;
        }
    }
    Extents extents = tensor.extents();
    extents[axis] = size;
    return Tensor::generate(tensor.element(), extents, [&](std::int64_t at) {
        return tensor.at(at / (size * split.inner) * split.length * split.inner + at % split.inner);
    });
}

} // namespace

bool repeatConstant(Graph& graph, InputRef inputRef, int axis, std::int64_t size) {
    const Node reader = graph.node(inputRef.node);
    const std::string* name = weightReadAt(graph, reader, inputRef.port);
    const Value* wire = reader.wire(inputRef.port);
    const Tensor* old = nullptr;
    if (name && graph.weights().at(*name).role == WeightRole::Constant &&
        graph.weights().at(*name).doubt.empty())
        old = &graph.weights().at(*name).tensor;
    else if (wire && graph.node(wire->node).is("Constant"))
        old = attributeOf<Tensor>(graph.node(wire->node), "value");
    const std::optional<Tensor> repeated = old ? repeatedTo(*old, axis, size) : std::nullopt;
    if (repeated && name)
        graph.bind(inputRef, *name, {*repeated}); // Other readers of it may need the old size.
    else if (repeated)
        graph.update(wire->node, [&](Node& constant) { constant.attributes["value"] = *repeated; });
    return repeated.has_value();
}

bool countsAlong(const Tensor& tensor, int axis) {
    return isInteger(tensor.element()) && axis < std::ssize(tensor.extents()) &&
           tensor.extents()[axis] == tensor.size() &&
           tensor == Tensor::generate(tensor.element(), tensor.extents(), std::identity());
}

NodeId expandAt(Graph& graph, InputRef inputRef, const Extents& extents) {
    const Node reader = graph.node(inputRef.node);
    const NodeId id = graph.add({.name = reader.name + "_expanded",
                                 .op = "Expand",
                                 .opset = std::max(reader.opset, 8),
                                 .inputs = {reader.source(inputRef.port)},
                                 .outputs = Texts(1),
                                 .parent = reader.parent});
    graph.bind({id, 1}, graph.node(id).name + ".shape", {Tensor::fromIntegers(extents)});
    graph.connect(inputRef, Value{id, 0});
    return id;
}

} // namespace ty
