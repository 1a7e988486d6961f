#pragma once

#include "engine/kernels/recurrence.h"

namespace ty::kernels {

/// The backward pass of a Recurrence. Only the state's gradient goes back through time. The gates' gradients
/// are kept, so that those of the input and the weights are each one product over the whole sequence.
class RecurrenceGradient {
public:
    /// All have ONNX's layouts. A gradient that is not given, or not wanted, is null.
    struct Operands {
        const float* input = nullptr;
        const float* weights = nullptr;
        const float* recurrence = nullptr;
        const float* records = nullptr;
        const float* toSequence = nullptr;
        const float* toLastHidden = nullptr;
        const float* toLastCell = nullptr;
        float* toInput = nullptr;
        float* toWeights = nullptr;
        float* toRecurrence = nullptr;
        float* toBias = nullptr;
        float* toFirstHidden = nullptr;
        float* toFirstCell = nullptr;
    };

    RecurrenceGradient(const Processor& processor, const RecurrenceSizes& sizes);

    Size scratchSize() const { return gatesSize() + statesSize() + workSize(); }
    void operator()(const Operands& operands, float* scratch) const;

private:
    /// A row for each of the input's, with the directions side by side. The two are the same for an LSTM.
    struct GateGradients {
        Rows<float> viaInput;
        Rows<float> viaState;
    };

    Size gatesWidth() const { return sizes_.directions * sizes_.width(); }
    Size gatesStride() const {
        return (sizes_.cell == CellKind::Lstm ? 1 : 2) * roundedUp(gatesWidth(), widestVector) + widestVector;
    }
    Size gatesSize() const { return sizes_.rows() * gatesStride(); }
    Size statesSize() const {
        return roundedUp(2 * sizes_.directions * sizes_.batch * sizes_.hidden, widestVector);
    }
    Size workSize() const;

    Rows<const float> recordsOf(const Operands& operands, Size direction) const {
        return {operands.records + direction * sizes_.rows() * sizes_.recordWidth(), sizes_.recordWidth()};
    }
    void reverseSequence(const Operands& operands, const GateGradients& gates, Size direction, Size first,
                         Size end, const float* packed, float* states) const;
    void sumOverSequence(const Operands& operands, const GateGradients& gates, float* work) const;

    Processor processor_;
    RecurrenceSizes sizes_;
    PackedShape weights_;
    PackedShape recurrence_;
};

} // namespace ty::kernels
