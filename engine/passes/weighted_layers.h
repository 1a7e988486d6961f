#pragma once

#include "engine/ir/analysis.h"
#include "engine/ops/byte_weights.h"

/// What the rewrites to lower precision share.
namespace ty {

/// What a port reads, if that follows from weights alone within a few nodes.
std::optional<Tensor> constantOn(const Graph& graph, const Registry& registry, const Node& node, int port);

/// A Conv, Gemm or MatMul of f32 that is a plain product with input 1, plus a bias for each channel.
struct WeightedLayer {
    Node node;
    Extents weights;
    int channelAxis = 0; ///< Of the weights: the one that becomes the result's channels.
    std::int64_t groups = 1;

    std::int64_t channels() const { return weights[channelAxis]; }
    bool isDepthwise() const { return groups > 1 && weights[1] == 1; }
};

std::optional<WeightedLayer> weightedLayerAt(const Graph& graph, const Registry& registry,
                                             const Analysis& analysis, NodeId id);

/// Adds the nodes that stand around one of the user's, named after it and charged to it.
class NodeWriter {
public:
    NodeWriter(Graph& graph, const Registry& registry, Node origin)
        : graph_(graph), registry_(registry), origin_(std::move(origin)) {}

    Binding constant(const std::string& suffix, const Tensor& tensor) const;
    Value add(const std::string& suffix, std::string_view op, std::vector<Source> inputs,
              Attributes attributes = {}) const;
    Value cast(const std::string& suffix, const Source& source, ElementType to) const;

    /// The origin becomes the node that gives `last`, so its readers read that.
    void becomes(Value last) const;

private:
    Graph& graph_;
    const Registry& registry_;
    Node origin_;
};

/// The u8 that a layer reads in place of its f32 input.
struct ByteInput {
    Source bytes;
    Source scale;
    Source zero;
};

/// Adds a DynamicQuantizeLinear for the layer's input, unless `made` has one.
ByteInput quantisedInEachRun(Graph& graph, const Registry& registry, const Node& layer,
                             std::map<Value, ByteInput>& made);

/// Makes the layer a ConvInteger or MatMulInteger, a Cast, a Mul by the scales and an Add of the bias.
void multiplyInBytes(Graph& graph, const Registry& registry, const WeightedLayer& layer,
                     const ByteInput& input, const ops::ByteWeights& weights,
                     const std::optional<Tensor>& bias);

/// One number for each channel, in the shape that broadcasts over the layer's result.
Tensor alongChannels(const WeightedLayer& layer, const Tensor& values);

bool isAllFinite(const Tensor& floats);

} // namespace ty
