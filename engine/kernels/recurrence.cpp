#include "engine/kernels/recurrence.h"

namespace ty::kernels {

Recurrence::Recurrence(const Processor& processor, const Sizes& sizes)
    : processor_(processor),
      sizes_(sizes),
      weights_(*processor.table, sizes.features, width()),
      recurrence_(*processor.table, sizes.hidden, width()),
      product_(processor, sizes.steps * sizes.batch, weights_),
      parts_(std::min(partsOf(processor.threads, sizes.directions), sizes.batch)) {}

bool Recurrence::isWorthwhile() const {
    constexpr Size cachedWeights = 128 * 1024;
    return recurrence_.size() <= cachedWeights || sizes_.directions >= processor_.threads;
}

void Recurrence::pack(const PackedShape& shape, const float* from, float* packed) const {
    for (Size direction = 0; direction < sizes_.directions; ++direction)
        shape.pack({from + direction * width() * shape.depth(), 1, shape.depth()},
                   packed + direction * shape.size(), processor_.threads);
}

void Recurrence::advance(const State& state) const {
    using enum Operation;
    const Size units = sizes_.hidden;
    const auto gate = [&](Size index) { return state.gates.from(0, index * units); };
    const auto apply = [&](Rows<float> to, Rows<float> from, Operation operation,
                           Rows<const float> operand = {}, Size gates = 1) {
        processor_.table->apply({.operation = operation, .operand = {operand.data, operand.stride, 1}},
                                from.readOnly(), to, state.samples, gates * units);
    };
    if (sizes_.gates == 4) {
        apply(gate(0), gate(0), Add, state.fromInput, 4);
        apply(gate(0), gate(0), Sigmoid, {}, 3);
        apply(gate(3), gate(3), Tanh);
        apply(gate(3), gate(3), Multiply, gate(0).readOnly());
        apply(state.cell, state.cell, Multiply, gate(2).readOnly());
        apply(state.cell, state.cell, Add, gate(3).readOnly());
        apply(state.hidden, state.cell, Tanh);
        apply(state.hidden, state.hidden, Multiply, gate(1).readOnly());
        return;
    }
    apply(gate(0), gate(0), Add, state.fromInput, 2);
    apply(gate(0), gate(0), Sigmoid, {}, 2);
    apply(gate(2), gate(2), Multiply, gate(1).readOnly());
    apply(gate(2), gate(2), Add, state.fromInput.from(0, 2 * units));
    apply(gate(2), gate(2), Tanh);
    apply(state.hidden, state.hidden, Subtract, gate(2).readOnly());
    apply(state.hidden, state.hidden, Multiply, gate(0).readOnly());
    apply(state.hidden, state.hidden, Add, gate(2).readOnly());
}

void Recurrence::runSequence(const Operands& operands, Size direction, Size first, Size end,
                             float* scratch) const {
    const auto [steps, batch, features, units, directions, gates, startsReversed] = sizes_;
    const Rows<float> fromInput{scratch, width()};
    const Rows<float> states{fromInput.at((steps + 1) * batch), units};
    State state{end - first,
                {},
                fromInput.from(steps * batch + first),
                states.from(first),
                states.from(batch + first)};
    const Size start = (direction * batch + first) * units;
    const Size count = state.samples * units;
    for (const auto& [given, own] :
         {std::pair{operands.firstHidden, state.hidden.data}, {operands.firstCell, state.cell.data}}) {
        if (given)
            std::copy_n(given + start, count, own);
        else
            std::fill_n(own, count, 0.0F);
    }

    const Epilogue epilogue{operands.bias ? operands.bias + (2 * direction + 1) * width() : nullptr};
    for (Size iteration = 0; iteration < steps; ++iteration) {
        const Size step = startsReversed || direction == 1 ? steps - 1 - iteration : iteration;
        for (Size index = 0; index < recurrence_.strips(); ++index) {
            // The order of the strips alternates, so that a step starts with the weights that are still
            // cached.
            const Size strip = iteration % 2 == 0 ? index : recurrence_.strips() - 1 - index;
            recurrence_.multiplyStrip(state.hidden.readOnly(), state.samples,
                                      operands.packedRecurrence + direction * recurrence_.size(), strip,
                                      state.gates.from(0, strip * stripWidth),
                                      epilogue.from(0, strip * stripWidth), false);
        }
        state.fromInput = fromInput.from(step * batch + first).readOnly();
        advance(state);
        std::copy_n(state.hidden.data, count, operands.sequence + step * directions * batch * units + start);
    }
    if (operands.lastHidden)
        std::copy_n(state.hidden.data, count, operands.lastHidden + start);
    if (operands.lastCell)
        std::copy_n(state.cell.data, count, operands.lastCell + start);
}

void Recurrence::operator()(const Operands& operands, float* scratch) const {
    for (Size direction = 0; direction < sizes_.directions; ++direction)
        product_({operands.input, sizes_.features}, operands.packedWeights + direction * weights_.size(),
                 {scratch + direction * directionSize(), width()},
                 {operands.bias ? operands.bias + 2 * direction * width() : nullptr});
    forEachTask(sizes_.directions * parts_, processor_.threads, [&](Size task, int) {
        const Size direction = task / parts_;
        runSequence(operands, direction, startOfPart(task % parts_, parts_, sizes_.batch),
                    startOfPart(task % parts_ + 1, parts_, sizes_.batch),
                    scratch + direction * directionSize());
    });
}

} // namespace ty::kernels
