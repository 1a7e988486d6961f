#pragma once

#include "engine/kernels/gemm.h"

namespace ty::kernels {

/// An LSTM, or a GRU with linear_before_reset. One Gemm computes the input's contribution to the gates for
/// the whole sequence. Each thread then runs one direction, or some of its samples, through all time steps
/// without synchronising.
class Recurrence {
public:
    struct Sizes {
        Size steps = 1;
        Size batch = 1;
        Size features = 1;
        Size hidden = 1;
        Size directions = 1;
        Size gates = 4;              ///< In ONNX's order: i, o, f, c, or z, r, h.
        bool startsReversed = false; ///< For the first direction. The second is always reversed.
    };

    /// The operands have ONNX's layouts, except the packed ones. The bias and the first and last states may
    /// be null.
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

    /// Whether this kernel keeps all threads busy, or a time step is too small to be worth sharing among
    /// them.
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
        Rows<float> gates; ///< Initially the hidden state's contribution to the gates.
        Rows<float> hidden;
        Rows<float> cell;
    };

    Size width() const { return sizes_.gates * sizes_.hidden; }
    Size directionSize() const { return sizes_.batch * ((sizes_.steps + 1) * width() + 2 * sizes_.hidden); }
    void pack(const PackedShape& shape, const float* from, float* packed) const;
    void runSequence(const Operands& operands, Size direction, Size first, Size end, float* scratch) const;
    void advance(const State& state) const;

    Processor processor_;
    Sizes sizes_;
    PackedShape weights_;
    PackedShape recurrence_;
    Gemm product_;
    Size parts_; ///< The number of tasks that each direction's samples are split into.
};

} // namespace ty::kernels
