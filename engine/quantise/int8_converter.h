#pragma once

#include "engine/ir/topology.h"
#include "engine/passes/precision/weighted_layers.h"
#include "engine/quantise/calibration.h"
#include "engine/quantise/embeddings.h"
#include "engine/quantise/quantisation.h"

namespace ty {

/// Keeps only what the outputs need in inference, inlines Modules, and fuses batch norms into the weights.
/// Throws Error.
Graph preparedForQuantising(Graph graph);

/// Decides what becomes int8 in a prepared graph, and rewrites it. Its nodes keep their ids.
class Int8Converter {
public:
    struct Layer {
        WeightedLayer layer;
        Tensor weights;
        std::optional<Tensor> bias;
        bool isDynamic = false;
        Value result; ///< The layer's output, or the output of a Relu or Clip that is its only reader.
        std::optional<InputRef> addedBias; ///< For a layer without a bias, where its only reader adds one.
    };

    /// What an int8 twin is compared with.
    struct Original {
        std::string layer;
        Value result;
    };

    /// `kept` holds ids of the user's nodes, from which the prepared graph's nodes originate. Throws Error.
    Int8Converter(Graph prepared, const std::set<NodeId>& kept, const QuantiseChoices& choices);

    /// A converter that leaves these in f32 as well. It needs no ranges that this one does not.
    Int8Converter keeping(const KeptLayers& layers) const;

    CalibrationRequest valuesToCalibrate() const;

    /// The embeddings and then the layers, without their errors. A static layer that no sample reached stays
    /// in f32.
    std::vector<QuantisedLayer> forms(const CalibratedRanges& ranges) const;
    Graph quantised(const CalibratedRanges& ranges) const;

    /// Returns the prepared graph with an int8 copy (a twin) beside each layer. A twin reads the same f32
    /// input, so it shows that layer's own error. `twins` gets each twin's result.
    Graph withTwins(const CalibratedRanges& ranges, std::map<Value, Original>& twins) const;

private:
    void findResults();
    void keepTiedEmbeddings();
    LayerForm formOf(const Layer& layer, const CalibratedRanges& ranges) const;
    Value afterActivation(NodeId id, const Readers& readers) const;
    std::optional<Tensor> correctBias(Graph& graph, const Layer& layer, NodeId id, const Tensor& weights,
                                      const ops::Int8Weights& rounded,
                                      std::span<const double> meanInputs) const;
    void quantiseStatically(Graph& graph, const Layer& layer, const Node& node, float inputScale,
                            const CalibratedRange& input) const;
    void quantiseEmbedding(Graph& graph, const Embedding& embedding, NodeId id,
                           std::map<std::string, Int8Table>& tables) const;
    void quantiseDynamically(Graph& graph, const Layer& layer, NodeId id, const CalibratedRanges& ranges,
                             std::map<Value, Int8Input>& inputs) const;

    Graph graph_;
    int largestWeightStep_;
    bool correctsBias_;
    std::set<NodeId> kept_;
    std::vector<Embedding> embeddings_;
    std::vector<Layer> layers_;
    /// For each value, the largest weight per feature over the dynamic layers that read it.
    std::map<Value, std::vector<float>> weightPeaks_;
    /// Maps each result of an int8 node to the value whose quantisation parameters it uses.
    std::map<Value, Value> results_;
};

} // namespace ty
