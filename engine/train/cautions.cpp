#include "engine/train/cautions.h"

#include "engine/core/text.h"

#include <algorithm>

namespace ty {
namespace {

bool staysInTraining(const Node* norm) {
    const auto* mode = attributeOf<std::int64_t>(*norm, "training_mode");
    return mode && *mode != 0;
}

bool holdsOneValue(const Tensor& tensor) {
    return std::ranges::all_of(std::views::iota(std::int64_t{0}, tensor.size()),
                               [&](std::int64_t at) { return tensor.at(at) == tensor.at(0); });
}

/// Fresh biases and norms are all zeros or all ones. Layers from the palette share weights only on purpose.
Texts weightsThatLookMerged(const Graph& graph) {
    std::map<std::string, int> readers;
    for (const Node& node : graph.nodes()) {
        for (int port = 0; !node.sizesParameters && port < node.inputCount(); ++port) {
            if (const std::string* name = node.boundWeight(port))
                ++readers[*name];
        }
    }
    Texts names;
    for (const auto& [name, count] : readers) {
        const Weight& weight = graph.weights().at(name);
        if (count > 1 && weight.role == WeightRole::Trainable && holdsOneValue(weight.tensor))
            names.push_back(name);
    }
    return names;
}

} // namespace

Texts cautionsFor(const Graph& graph, bool isTrained) {
    Texts cautions;
    if (std::ranges::any_of(graph.nodesOf("BatchNormalization"), staysInTraining))
        cautions.emplace_back("the model was exported in training mode, so its batch norms use each batch's "
                              "statistics in tests too");
    if (const Texts merged = isTrained ? weightsThatLookMerged(graph) : Texts(); !merged.empty())
        cautions.push_back(
            std::format("several layers share {}, such as {}, and will learn as one; PyTorch's "
                        "exporter merges equal weights unless it is given optimize=False",
                        formatCount(std::ssize(merged), "fresh weight"), merged[0]));
    return cautions;
}

} // namespace ty
