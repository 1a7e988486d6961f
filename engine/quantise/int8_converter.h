#pragma once

#include "engine/ir/topology.h"
#include "engine/passes/precision/weighted_layers.h"
#include "engine/quantise/calibration.h"
#include "engine/quantise/quantisation.h"

namespace ty {

/// What the outputs need in inference: without modules, and with batch norm folded into the weights. Throws
/// Error.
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
        Value result; ///< Its own, or that of the Relu or Clip which alone reads it.
    };

    /// `names` has the user's nodes, which the prepared graph's stand for. Throws Error.
    Int8Converter(Graph prepared, const std::map<NodeId, std::string>& names, const QuantiseChoices& choices);

    const std::vector<Layer>& layers() const { return layers_; }

    /// Those that any layer could need a grid for.
    std::set<Value> valuesToCalibrate() const;

    /// A static layer that no sample reached stays in f32.
    static LayerForm formOf(const Layer& layer, const CalibratedRanges& ranges);
    Graph quantised(const CalibratedRanges& ranges) const;

    /// The prepared graph, and beside each layer an int8 twin that reads the same f32 input. `twins` gets the
    /// value that stands for each layer's result.
    Graph withTwins(const CalibratedRanges& ranges, std::map<Value, Value>& twins) const;

private:
    void findResults();
    Value afterActivation(NodeId id, const Readers& readers) const;
    void quantiseStatically(Graph& graph, const Layer& layer, const Node& node,
                            const CalibratedRange& input) const;
    void quantiseDynamically(Graph& graph, const Layer& layer, NodeId id, const CalibratedRanges& ranges,
                             std::map<Value, ByteInput>& inputs) const;

    Graph graph_;
    int largestWeightStep_;
    std::set<NodeId> kept_;
    std::vector<Layer> layers_;
    std::map<Value, std::vector<float>> weightPeaks_; ///< Over the dynamic layers that read each value.
    std::map<Value, Value> results_; ///< What int8 nodes give, each with the value whose grid it takes.
};

} // namespace ty
