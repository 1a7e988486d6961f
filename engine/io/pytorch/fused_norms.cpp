#include "engine/io/pytorch/fused_norms.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/io/pytorch/trace.h"
#include "engine/ir/topology.h"
#include "engine/ir/weights.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

bool holdsFusedNorm(const Graph& graph, const Node& layer) {
    const std::string* name = mayHoldFusedNorm(layer) ? weightReadAt(graph, layer, 1) : nullptr;
    return name && graph.weights().at(*name).doubt == fusedNormDoubt;
}

/// An untrained batch norm with the settings of a layer's traced call. The TorchScript exporter records no
/// call, so the norm then has PyTorch's defaults.
class FreshNorm {
public:
    FreshNorm(const PyTorchTrace& trace, const Node& layer) : trace_(trace), call_(trace.callOf(layer)) {
        // Some variants of the call have a `training` flag before the momentum and epsilon.
        const std::size_t first = call_.argument(5) == "True" || call_.argument(5) == "False" ? 6 : 5;
        momentum_ = parseNumber<double>(call_.argument(first)).value_or(momentum_);
        epsilon_ = parseNumber<double>(call_.argument(first + 1)).value_or(epsilon_);
    }

    /// The factor that fusion divided the layer's weights by.
    double deviation() const { return std::sqrt(1 + epsilon_); }

    NodeId addAfter(Graph& graph, const Node& layer, std::int64_t channels, ElementType element) const {
        const NodeId id = graph.add({.name = layer.name + "_norm",
                                     .op = "BatchNormalization",
                                     .opset = layer.opset,
                                     .attributes = {{"epsilon", static_cast<float>(epsilon_)},
                                                    {"momentum", static_cast<float>(1 - momentum_)}},
                                     .inputs = {Value{layer.id, 0}},
                                     .outputs = layer.outputs,
                                     .parent = layer.parent});
        for (int port = 1; const char* own : {"weight", "bias", "running_mean", "running_var"}) {
            const std::string stored = trace_.storedAs(call_.argument(port).erase(0, 1));
            const double value = port == 1 || port == 4 ? 1 : 0;
            Weight weight{Tensor::generate(element, {channels}, [=](std::int64_t) { return value; }),
                          port > 2 ? WeightRole::State : WeightRole::Trainable, port > 2 ? "" : stored};
            if (call_.argument(port) == "None")
                weight.role = WeightRole::Constant;
            if (!stored.empty() && graph.weights().contains(stored))
                graph.connect({id, port}, Binding{stored}); // The module is called more than once.
            else
                graph.bind({id, port}, stored.empty() ? graph.node(id).name + "." + own : stored, weight);
            ++port;
        }
        return id;
    }

private:
    const PyTorchTrace& trace_;
    TracedCall call_;
    double momentum_ = 0.1;
    double epsilon_ = 1e-5;
};

bool holdsOnlyZeros(const Tensor& tensor) {
    return holdsOneValue(tensor) && tensor.size() > 0 && tensor.at(0) == 0;
}

} // namespace

bool mayHoldFusedNorm(const Node& node) {
    return node.is("Conv") || node.is("ConvTranspose") || node.is("Gemm");
}

std::optional<std::int64_t> outputChannelsOf(const Graph& graph, const Node& layer) {
    const std::string* name = mayHoldFusedNorm(layer) ? weightReadAt(graph, layer, 1) : nullptr;
    const Extents extents = name ? graph.weights().at(*name).tensor.extents() : Extents();
    const auto setting = [&](const char* attribute, std::int64_t fallback) {
        const auto* stated = attributeOf<std::int64_t>(layer, attribute);
        return stated ? *stated : fallback;
    };
    if (extents.size() < 2)
        return std::nullopt;
    if (layer.is("ConvTranspose"))
        return extents[1] *
               std::clamp<std::int64_t>(setting("group", 1), 1, std::max<std::int64_t>(extents[0], 1));
    return extents[layer.is("Gemm") && setting("transB", 0) == 0 ? 1 : 0];
}

bool hasFusedNorms(const Graph& graph) {
    return std::ranges::any_of(graph.nodes(), [&](const Node& node) { return holdsFusedNorm(graph, node); });
}

void restoreFreshNorms(Model& model) {
    const Graph original = model.graph;
    if (!hasFusedNorms(original))
        fail("no batch norm is known to be fused into a layer of this model");
    const PyTorchTrace trace(model.metadata);
    const Readers readers(original);
    Graph graph = original;
    for (const Node& layer : original.nodes()) {
        if (!holdsFusedNorm(original, layer))
            continue;
        const FreshNorm norm(trace, layer);
        const Tensor& weights = original.weights().at(*weightReadAt(original, layer, 1)).tensor;
        if (holdsOnlyZeros(weights))
            fail("{}: its batch norm started with a scale of 0, which erased its weights", layer.name);
        for (const int port : {1, 2}) {
            const std::string* name = weightReadAt(original, layer, port);
            const Tensor fused = name ? original.weights().at(*name).tensor : Tensor();
            if (holdsOnlyZeros(fused)) {
                graph.connect({layer.id, port}, {}); // Fusion added this zero bias to a layer that had none.
                continue;
            }
            setWeightValues(graph, *name,
                            Tensor::generate(fused.element(), fused.extents(), [&](std::int64_t at) {
                                return fused.at(at) * norm.deviation();
                            }));
            setWeightRole(graph, *name, WeightRole::Trainable);
        }
        const NodeId id =
            norm.addAfter(graph, layer, outputChannelsOf(original, layer).value_or(0), weights.element());
        graph.update(layer.id, [](Node& node) { node.outputs = Texts(1); });
        for (const InputRef& reader : readers.of({layer.id, 0}))
            graph.connect(reader, Value{id, 0});
    }
    graph.removeUnusedWeights();
    model.graph = std::move(graph);
}

} // namespace ty
