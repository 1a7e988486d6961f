#pragma once

#include "engine/ir/topology.h"
#include "engine/passes/precision/weighted_layers.h"
#include "engine/quantise/calibration.h"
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
        bool isKept = false;
        Value result; ///< The layer's output, or the output of a Relu or Clip that is its only reader.
    };

    /// `names` holds the names of the user's nodes, from which the prepared graph's nodes originate. Throws
    /// Error.
    Int8Converter(Graph prepared, const std::map<NodeId, std::string>& names, const QuantiseChoices& choices);

    const std::vector<Layer>& layers() const { return layers_; }

    /// The values for which any layer might need a calibrated range.
    std::set<Value> valuesToCalibrate() const;

    /// A static layer that no sample reached stays in f32.
    static LayerForm formOf(const Layer& layer, const CalibratedRanges& ranges);
    Graph quantised(const CalibratedRanges& ranges) const;

    /// Returns the prepared graph with an int8 copy (a twin) beside each layer. A twin reads the same f32
    /// input, so it shows that layer's own error. `twins` maps each layer's result to its twin's result.
    Graph withTwins(const CalibratedRanges& ranges, std::map<Value, Value>& twins) const;

private:
    void findResults();
    Value afterActivation(NodeId id, const Readers& readers) const;
    void quantiseStatically(Graph& graph, const Layer& layer, const Node& node,
                            const CalibratedRange& input) const;
    void quantiseDynamically(Graph& graph, const Layer& layer, NodeId id, const CalibratedRanges& ranges,
                             std::map<Value, Int8Input>& inputs) const;

    Graph graph_;
    int largestWeightStep_;
    std::set<NodeId> kept_;
    std::vector<Layer> layers_;
    /// For each value, the largest weight per feature over the dynamic layers that read it.
    std::map<Value, std::vector<float>> weightPeaks_;
    /// Maps each result of an int8 node to the value whose quantisation parameters it uses.
    std::map<Value, Value> results_;
};

} // namespace ty
