#pragma once

#include "engine/kernels/gemm.h"

namespace ty::kernels {

/// An LSTM, or a GRU that resets last. The inputs' share of the gates is one product for the whole sequence.
/// Then each thread takes a direction, or some of the samples, through all steps without meeting the others.
class Recurrence {
public:
    struct Sizes {
        Size steps = 1;
        Size batch = 1;
        Size features = 1;
        Size hidden = 1;
        Size directions = 1;
        Size gates = 4;              ///< In ONNX's order: i, o, f, c, or z, r, h.
        bool startsReversed = false; ///< The second direction always is.
    };

    /// As ONNX lays them out. Those after the packed ones may be null, except the sequence.
    struct Operands {
        const float* input = nullptr;
        const float* packedWeights = nullptr;
        const float* packedRecurrence = nullptr;
        const float* bias = nullptr;
        const float* firstHidden = nullptr;
        const float* firstCell = nullptr;
        float* sequence = nullptr;
        float* lastHidden = nullptr;
        float* lastCell = nullptr;
    };

    Recurrence(const Processor& processor, const Sizes& sizes);

    /// Whether it keeps the threads busy, or has so little work in a step that they could not share it.
    bool isWorthwhile() const;

    Size packedWeightsSize() const { return sizes_.directions * weights_.size(); }
    Size packedRecurrenceSize() const { return sizes_.directions * recurrence_.size(); }
    Size scratchSize() const { return sizes_.directions * directionSize(); }

    void packWeights(const float* from, float* packed) const { pack(weights_, from, packed); }
    void packRecurrence(const float* from, float* packed) const { pack(recurrence_, from, packed); }
    void operator()(const Operands& operands, float* scratch) const;

private:
    /// Rows for some samples, at one step.
    struct State {
        Size samples;
        Rows<const float> fromInput;
        Rows<float> gates; ///< They start as the hidden state's share.
        Rows<float> hidden;
        Rows<float> cell;
    };

    Size width() const { return sizes_.gates * sizes_.hidden; }
    Size directionSize() const { return sizes_.batch * ((sizes_.steps + 1) * width() + 2 * sizes_.hidden); }
    void pack(const PackedShape& shape, const float* from, float* packed) const;
    void runThrough(const Operands& operands, Size direction, Size first, Size end, float* scratch) const;
    void advance(const State& state) const;

    Processor processor_;
    Sizes sizes_;
    PackedShape weights_;
    PackedShape recurrence_;
    Gemm product_;
    Size parts_; ///< Of each direction's samples.
};

} // namespace ty::kernels
