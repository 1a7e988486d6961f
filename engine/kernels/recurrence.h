#pragma once

#include "engine/kernels/gemm.h"

namespace ty::kernels {

/// The sizes of an LSTM, or of a GRU with linear_before_reset, and where its tensors have each sample.
struct RecurrenceSizes {
    Size steps = 1;
    Size batch = 1;
    Size features = 1;
    Size hidden = 1;
    Size directions = 1;
    CellKind cell{};
    bool startsReversed = false; ///< For the first direction. The second is always reversed.
    bool isBatchFirst = false;

    Size rows() const { return steps * batch; }
    Size width() const { return (cell == CellKind::Lstm ? 4 : 3) * hidden; }

    /// See CellGradients::record. Each direction has one for each row of the input.
    Size recordWidth() const { return width() + 2 * hidden; }
    Size recordsSize() const { return directions * rows() * recordWidth(); }

    Size stepAt(Size direction, Size iteration) const {
        return startsReversed || direction == 1 ? steps - 1 - iteration : iteration;
    }
    Size rowOf(Size step, Size sample) const {
        return isBatchFirst ? sample * steps + step : step * batch + sample;
    }
    Size resultOf(Size step, Size direction, Size sample) const {
        return isBatchFirst ? (rowOf(step, sample) * directions + direction) * hidden
                            : step * directions * batch * hidden + stateOf(direction, sample);
    }
    Size stateOf(Size direction, Size sample) const {
        return (isBatchFirst ? sample * directions + direction : direction * batch + sample) * hidden;
    }

    /// Calls `work(direction, first, end)` for ranges of samples. Each goes through all its time steps
    /// without waiting for the others.
    template <class Work>
    void forEachSequence(int threads, const Work& work) const {
        const Size parts = std::min(partsOf(threads, directions), batch);
        forEachTask(directions * parts, threads, [&](Size task, int) {
            work(task / parts, startOfPart(task % parts, parts, batch),
                 startOfPart(task % parts + 1, parts, batch));
        });
    }
};

/// Runs such a layer. One Gemm computes the input's contribution to the gates for the whole sequence.
class Recurrence {
public:
    /// The operands have ONNX's layouts, except the packed ones. The bias and all that is not a sequence may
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
        float* records = nullptr; ///< For the backward pass.
    };

    Recurrence(const Processor& processor, const RecurrenceSizes& sizes);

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
    Size directionSize() const {
        return sizes_.rows() * sizes_.width() + sizes_.batch * sizes_.recordWidth();
    }
    Rows<float> gatesOf(const Operands& operands, Size direction, float* scratch) const;
    void pack(const PackedShape& shape, const float* from, float* packed) const;
    void runSequence(const Operands& operands, Size direction, Size first, Size end, float* scratch) const;

    Processor processor_;
    RecurrenceSizes sizes_;
    PackedShape weights_;
    PackedShape recurrence_;
    Gemm product_;
};

/// Copies `count` floats from `offset` on, or zeros if `from` is null.
inline void copyOrClear(const float* from, Size offset, Size count, float* to) {
    if (from)
        std::copy_n(from + offset, count, to);
    else
        std::fill_n(to, count, 0.0F);
}

} // namespace ty::kernels
