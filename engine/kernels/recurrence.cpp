#include "engine/kernels/recurrence.h"

namespace ty::kernels {

Recurrence::Recurrence(const Processor& processor, const RecurrenceSizes& sizes)
    : processor_(processor),
      sizes_(sizes),
      weights_(*processor.table, sizes.features, sizes.width()),
      recurrence_(*processor.table, sizes.hidden, sizes.width()),
      product_(processor, sizes.rows(), weights_) {}

bool Recurrence::isWorthwhile() const {
    return recurrence_.size() <= 2 * cachedFloats || sizes_.directions >= processor_.threads;
}

void Recurrence::pack(const PackedShape& shape, const float* from, float* packed) const {
    for (Size direction = 0; direction < sizes_.directions; ++direction)
        shape.pack({from + direction * sizes_.width() * shape.depth(), 1, shape.depth()},
                   packed + direction * shape.size(), processor_.threads);
}

Rows<float> Recurrence::gatesOf(const Operands& operands, Size direction, float* scratch) const {
    if (operands.records)
        return {operands.records + direction * sizes_.rows() * sizes_.recordWidth(), sizes_.recordWidth()};
    return {scratch + direction * directionSize(), sizes_.width()};
}

void Recurrence::runSequence(const Operands& operands, Size direction, Size first, Size end,
                             float* scratch) const {
    const Size units = sizes_.hidden;
    const Size width = sizes_.width();
    const Rows<float> gates = gatesOf(operands, direction, scratch);
    const Rows<float> fromState{scratch + direction * directionSize() + sizes_.rows() * width,
                                sizes_.recordWidth()};
    const Rows<float> hidden = fromState.from(0, width);
    const Rows<float> cell = hidden.from(0, units);
    const Rows<float> recorded = sizes_.cell == CellKind::Lstm ? cell : fromState.from(0, 2 * units);
    for (Size sample = first; sample < end; ++sample) {
        copyOrClear(operands.firstHidden, sizes_.stateOf(direction, sample), units, hidden.at(sample));
        copyOrClear(operands.firstCell, sizes_.stateOf(direction, sample), units, cell.at(sample));
    }

    const Epilogue epilogue{operands.bias ? operands.bias + (2 * direction + 1) * width : nullptr};
    for (Size iteration = 0; iteration < sizes_.steps; ++iteration) {
        for (Size index = 0; index < recurrence_.strips(); ++index) {
            // The order of the strips alternates, so that a step starts with the weights that are still
            // cached.
            const Size strip = iteration % 2 == 0 ? index : recurrence_.strips() - 1 - index;
            recurrence_.multiplyStrip(hidden.from(first).readOnly(), end - first,
                                      operands.packedRecurrence + direction * recurrence_.size(), strip,
                                      fromState.from(first, strip * stripWidth),
                                      epilogue.from(0, strip * stripWidth), false);
        }
        const Size step = sizes_.stepAt(direction, iteration);
        for (Size sample = first; sample < end; ++sample) {
            float* own = gates.at(sizes_.rowOf(step, sample));
            if (operands.records)
                std::copy_n(recorded.at(sample), units, std::copy_n(hidden.at(sample), units, own + width));
            processor_.table->advanceCell(
                {sizes_.cell, units, own, fromState.at(sample), hidden.at(sample), cell.at(sample)});
            std::copy_n(hidden.at(sample), units,
                        operands.sequence + sizes_.resultOf(step, direction, sample));
        }
    }
    for (Size sample = first; sample < end; ++sample) {
        if (operands.lastHidden)
            std::copy_n(hidden.at(sample), units, operands.lastHidden + sizes_.stateOf(direction, sample));
        if (operands.lastCell)
            std::copy_n(cell.at(sample), units, operands.lastCell + sizes_.stateOf(direction, sample));
    }
}

void Recurrence::operator()(const Operands& operands, float* scratch) const {
    for (Size direction = 0; direction < sizes_.directions; ++direction)
        product_({operands.input, sizes_.features}, operands.packedWeights + direction * weights_.size(),
                 gatesOf(operands, direction, scratch),
                 {operands.bias ? operands.bias + 2 * direction * sizes_.width() : nullptr});
    sizes_.forEachSequence(processor_.threads, [&](Size direction, Size first, Size end) {
        runSequence(operands, direction, first, end, scratch);
    });
}

} // namespace ty::kernels
