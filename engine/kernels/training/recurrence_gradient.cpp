#include "engine/kernels/training/recurrence_gradient.h"

#include "engine/kernels/training/transposed_gemm.h"

namespace ty::kernels {

RecurrenceGradient::RecurrenceGradient(const Processor& processor, const RecurrenceSizes& sizes)
    : processor_(processor),
      sizes_(sizes),
      weights_(*processor.table, gatesWidth(), sizes.features),
      recurrence_(*processor.table, sizes.width(), sizes.hidden) {}

Size RecurrenceGradient::workSize() const {
    return std::max({sizes_.directions * recurrence_.size(), weights_.size(),
                     TransposedGemm::scratchSize(processor_.threads)});
}

void RecurrenceGradient::reverseSequence(const Operands& operands, const GateGradients& gates, Size direction,
                                         Size first, Size end, const float* packed, float* states) const {
    const Size units = sizes_.hidden;
    const Size column = direction * sizes_.width();
    const Rows<float> toHidden{states + 2 * direction * sizes_.batch * units, 2 * units};
    const Rows<float> toCell = toHidden.from(0, units);
    for (Size sample = first; sample < end; ++sample) {
        copyOrClear(operands.toLastHidden, sizes_.stateOf(direction, sample), units, toHidden.at(sample));
        copyOrClear(operands.toLastCell, sizes_.stateOf(direction, sample), units, toCell.at(sample));
    }
    for (Size iteration = sizes_.steps; iteration-- > 0;) {
        const Size step = sizes_.stepAt(direction, iteration);
        for (Size sample = first; sample < end; ++sample) {
            const Size row = sizes_.rowOf(step, sample);
            processor_.table->reverseCell(
                {sizes_.cell, units, recordsOf(operands, direction).at(row),
                 operands.toSequence ? operands.toSequence + sizes_.resultOf(step, direction, sample)
                                     : nullptr,
                 toHidden.at(sample), toCell.at(sample), gates.viaInput.at(row, column),
                 gates.viaState.at(row, column)});
        }
        const Rows<const float> ofSamples{gates.viaState.at(sizes_.rowOf(step, first), column),
                                          sizes_.rowOf(0, 1) * gates.viaState.stride};
        for (Size strip = 0; strip < recurrence_.strips(); ++strip)
            recurrence_.multiplyStrip({.left = ofSamples,
                                       .rows = end - first,
                                       .result = toHidden.from(first, strip * stripWidth),
                                       .accumulates = true},
                                      packed + direction * recurrence_.size(), strip, 0);
    }
    for (Size sample = first; sample < end; ++sample) {
        if (operands.toFirstHidden)
            std::copy_n(toHidden.at(sample), units,
                        operands.toFirstHidden + sizes_.stateOf(direction, sample));
        if (operands.toFirstCell)
            std::copy_n(toCell.at(sample), units, operands.toFirstCell + sizes_.stateOf(direction, sample));
    }
}

void RecurrenceGradient::sumOverSequence(const Operands& operands, const GateGradients& gates,
                                         float* work) const {
    const Size rows = sizes_.rows();
    const Size width = sizes_.width();
    if (operands.toInput) {
        weights_.pack({operands.weights, sizes_.features, 1}, work, processor_.threads);
        Gemm(processor_, rows, weights_)(gates.viaInput.readOnly(), work, {operands.toInput, sizes_.features},
                                         {});
    }
    if (operands.toWeights)
        TransposedGemm{processor_, rows, gatesWidth(),
                       sizes_.features}(gates.viaInput.readOnly(), {operands.input, sizes_.features},
                                        {operands.toWeights, sizes_.features}, work);
    for (Size direction = 0; operands.toRecurrence && direction < sizes_.directions; ++direction)
        TransposedGemm{processor_, rows, width, sizes_.hidden}(
            gates.viaState.from(0, direction * width).readOnly(),
            recordsOf(operands, direction).from(0, width),
            {operands.toRecurrence + direction * width * sizes_.hidden, sizes_.hidden}, work);
    forEachTask(operands.toBias ? 2 * sizes_.directions : 0, processor_.threads, [&](Size half, int) {
        const Rows<float> summed = half % 2 == 0 ? gates.viaInput : gates.viaState;
        processor_.table->reduceColumns(Reduction::Sum, summed.from(0, half / 2 * width).readOnly(), rows,
                                        width, 1, operands.toBias + half * width);
    });
}

void RecurrenceGradient::operator()(const Operands& operands, float* scratch) const {
    const Rows<float> viaInput{scratch, gatesStride()};
    const GateGradients gates{
        viaInput,
        viaInput.from(0, sizes_.cell == CellKind::Lstm ? 0 : roundedUp(gatesWidth(), widestVector))};
    float* states = scratch + gatesSize();
    float* work = states + statesSize();
    for (Size direction = 0; direction < sizes_.directions; ++direction)
        recurrence_.pack({operands.recurrence + direction * sizes_.width() * sizes_.hidden, sizes_.hidden, 1},
                         work + direction * recurrence_.size(), processor_.threads);
    sizes_.forEachSequence(processor_.threads, [&](Size direction, Size first, Size end) {
        reverseSequence(operands, gates, direction, first, end, work, states);
    });
    sumOverSequence(operands, gates, work);
}

} // namespace ty::kernels
