#include "engine/session/session_answers.h"

namespace ty {

std::array<std::int64_t, 2> FedPicture::sides() const {
    const Extents sizes = axes.sizesIn(batch.extents());
    return {sizes[0], sizes[1]};
}

std::optional<FedPicture> pictureAmong(const Graph& graph, const InputValues& inputs) {
    for (const auto& [id, tensor] : inputs) {
        const std::optional<ops::PictureAxes> axes = ops::pictureAxesOf(tensor.type().shape);
        if (axes && graph.contains(id) && tensor.extents().size() == 4 && isNumber(tensor.element()) &&
            tensor.size() > 0)
            return FedPicture{&graph.node(id), tensor, *axes};
    }
    return std::nullopt;
}

std::vector<Answer> answersOf(const Graph& graph, const Session& session, const InputValues& inputs) {
    const auto presents = [](const Node* output) {
        return ops::presentationOf(*output) != ops::Presentation::Values;
    };
    if (std::ranges::none_of(graph.nodesOf(own::output), presents))
        return {};
    OutputValues values;
    for (std::size_t index = 0; index < session.outputs().size(); ++index) {
        const NodeId id = session.outputs()[index].node;
        if (const std::optional<Tensor> value = session.findOutput(index);
            value && graph.contains(id) && graph.node(id).is(own::output))
            values.emplace(id, *value);
    }
    const std::optional<FedPicture> picture = pictureAmong(graph, inputs);
    return answersOf(graph, values, picture ? std::optional(picture->sides()) : std::nullopt);
}

} // namespace ty
