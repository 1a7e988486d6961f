#include "engine/passes/repeated_constants.h"

#include "engine/ops/rules.h"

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

bool repeatConstant(Graph& graph, Inlet inlet, int axis, std::int64_t size) {
    const Node reader = graph.node(inlet.node);
    const std::string* name = reader.boundWeight(inlet.port);
    const Value* wire = reader.wire(inlet.port);
    const Tensor* old = nullptr;
    if (name && graph.weights().at(*name).role == WeightRole::Constant)
        old = graph.boundTensor(reader, inlet.port);
    else if (wire && graph.node(wire->node).is("Constant"))
        old = attributeOf<Tensor>(graph.node(wire->node), "value");
    const std::optional<Tensor> repeated = old ? repeatedTo(*old, axis, size) : std::nullopt;
    if (repeated && name)
        graph.setWeight(*name, {*repeated});
    else if (repeated)
        graph.update(wire->node, [&](Node& constant) { constant.attributes["value"] = *repeated; });
    return repeated.has_value();
}

} // namespace ty
