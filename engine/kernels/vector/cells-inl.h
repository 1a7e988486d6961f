/// One time step of an LSTM or a GRU for one sample, forward and backward.
namespace ty::kernels::HWY_NAMESPACE {
namespace {

/// One vector of units, in rows that have a part for each gate.
struct Units {
    Size first;
    Size count; ///< Of one gate.

    TY_INLINE Floats of(const float* row, Size gate = 0) const {
        return load(row + gate * count + first, count - first);
    }
    TY_INLINE Floats put(float* row, Size gate, Floats values) const {
        store(row + gate * count + first, values, count - first);
        return values;
    }
};

TY_INLINE Floats sigmoid(Floats x) { return timesSigmoid(splat(1), x, 1); }
TY_INLINE Floats sigmoidSlope(Floats y) { return y - y * y; }
TY_INLINE Floats tanhSlope(Floats y) { return splat(1) - y * y; }

} // namespace

void advanceCell(const CellStep& given) {
    const auto [kind, count, gates, fromState, hidden, cell] = given;
    for (Units units{0, count}; units.first < count; units.first += lanes) {
        const auto sumOf = [&](Size gate) { return units.of(gates, gate) + units.of(fromState, gate); };
        const auto opened = [&](Size gate) { return units.put(gates, gate, sigmoid(sumOf(gate))); };
        if (kind == CellKind::Lstm) {
            const Floats candidate = units.put(gates, 3, hyperbolicTangent(sumOf(3)));
            const Floats next = units.put(cell, 0, opened(2) * units.of(cell) + opened(0) * candidate);
            units.put(hidden, 0, opened(1) * hyperbolicTangent(next));
        } else {
            const Floats candidate = units.put(
                gates, 2, hyperbolicTangent(units.of(gates, 2) + opened(1) * units.of(fromState, 2)));
            units.put(hidden, 0, candidate + opened(0) * (units.of(hidden) - candidate));
        }
    }
}

void reverseCell(const CellGradients& given) {
    const auto [kind, count, record, toResult, toHidden, toCell, toGates, toStateGates] = given;
    for (Units units{0, count}; units.first < count; units.first += lanes) {
        const Floats gradient = units.of(toHidden) + (toResult ? units.of(toResult) : Floats{});
        if (kind == CellKind::Lstm) {
            const Floats writes = units.of(record, 0);
            const Floats shows = units.of(record, 1);
            const Floats keeps = units.of(record, 2);
            const Floats candidate = units.of(record, 3);
            const Floats before = units.of(record, 5);
            const Floats shown = hyperbolicTangent(keeps * before + writes * candidate);
            const Floats toNext = units.of(toCell) + gradient * shows * tanhSlope(shown);
            units.put(toGates, 0, toNext * candidate * sigmoidSlope(writes));
            units.put(toGates, 1, gradient * shown * sigmoidSlope(shows));
            units.put(toGates, 2, toNext * before * sigmoidSlope(keeps));
            units.put(toGates, 3, toNext * writes * tanhSlope(candidate));
            units.put(toCell, 0, toNext * keeps);
            units.put(toHidden, 0, Floats{});
        } else {
            const Floats keeps = units.of(record, 0);
            const Floats resets = units.of(record, 1);
            const Floats candidate = units.of(record, 2);
            const Floats toCandidate =
                units.put(toGates, 2, (gradient - gradient * keeps) * tanhSlope(candidate));
            const Floats toKeeps = gradient * (units.of(record, 3) - candidate) * sigmoidSlope(keeps);
            const Floats toResets = toCandidate * units.of(record, 4) * sigmoidSlope(resets);
            units.put(toStateGates, 0, units.put(toGates, 0, toKeeps));
            units.put(toStateGates, 1, units.put(toGates, 1, toResets));
            units.put(toStateGates, 2, toCandidate * resets);
            units.put(toHidden, 0, gradient * keeps);
        }
    }
}

} // namespace ty::kernels::HWY_NAMESPACE
