namespace ty::kernels::HWY_NAMESPACE {
namespace {

/// Sums `term` over a row, and returns the total in every lane. `term` gets an index and the number of values
/// left from there, and must return zero in the lanes past the end.
template <class Term>
TY_INLINE Floats totalOver(Size length, const Term& term) {
    // Summing in blocks keeps the rounding error of a long row small.
    constexpr Size run = 64 * lanes;
    Floats total{};
    for (Size first = 0; first < length; first += run) {
        Floats sum{};
        for (Size at = first; at < lesser(first + run, length); at += lanes)
            sum += term(at, length - at);
        total += sum;
    }
    return hn::SumOfLanes(floats, total);
}

/// Sums `term` down each column. `term` gets a vector of one row's values, and its first column.
template <class Term>
void sumDown(Rows<const float> from, Size rows, Size columns, float scale, float* sums, const Term& term) {
    constexpr Size mostVectors = 4;
    for (Size first = 0; first < columns; first += mostVectors * lanes) {
        asConstant<mostVectors>(partsOf(columns - first, lanes), [&](auto vectors) {
            Floats totals[mostVectors]{};
            for (Size row = 0; row < rows; ++row) {
                TY_UNROLL
                for (Size x = 0, at = first; x < vectors(); ++x, at += lanes)
                    totals[x] += term(load(from.at(row, at), columns - at), at);
            }
            TY_UNROLL
            for (Size x = 0; x < vectors(); ++x)
                store(sums + first + x * lanes, totals[x] * scale, columns - first - x * lanes);
        });
    }
}

} // namespace

void softmax(Rows<const float> from, Rows<float> to, Size rows, Size columns) {
    for (Size y = 0; y < rows; ++y) {
        const float* row = from.at(y);
        float* powers = to.at(y);
        Floats largest = splat(row[0]);
        for (Size at = 0; at < columns; at += lanes)
            largest = atLeast(largest, keepFirst(load(row + at, columns - at), columns - at, row[0]));
        largest = hn::MaxOfLanes(floats, largest);
        const Floats scale =
            1 / totalOver(columns, [&](Size at, Size left) {
                // Tiny terms are set to zero: they are negligible, and as denormals they would slow every
                // Gemm that reads them.
                constexpr float negligible = -100;
                const Floats exponent = (load(row + at, left) - largest) * log2OfE;
                const Floats power = keepFirst(
                    hn::IfThenZeroElse(exponent < splat(negligible), boundedPowerOfTwo(exponent)), left, 0);
                store(powers + at, power, left);
                return power;
            });
        for (Size at = 0; at < columns; at += lanes)
            store(powers + at, load(powers + at, columns - at) * scale, columns - at);
    }
}

void normalise(const RowNorm& norm, const float* from, float* to, Size rows) {
    const auto [length, scale, bias, epsilon, centres] = norm;
    const auto count = static_cast<float>(length);
    for (Size row = 0; row < rows; ++row, from += length, to += length) {
        const Floats mean =
            centres ? totalOver(length, [from](Size at, Size left) { return load(from + at, left); }) / count
                    : Floats{};
        const Floats squares = totalOver(length, [from, mean](Size at, Size left) {
            const Floats distance = keepFirst(load(from + at, left) - mean, left, 0);
            return distance * distance;
        });
        const Floats inverse = 1 / hn::Sqrt(squares / count + epsilon);
        for (Size at = 0; at < length; at += lanes) {
            const Size left = length - at;
            const Floats scaled = (load(from + at, left) - mean) * inverse * load(scale + at, left);
            store(to + at, bias ? scaled + load(bias + at, left) : scaled, left);
        }
    }
}

void sumAlongRows(const float* from, Size rows, Size columns, float divisor, float* sums) {
    for (Size row = 0; row < rows; ++row, from += columns) {
        const Floats total = totalOver(columns, [from](Size at, Size left) { return load(from + at, left); });
        sums[row] = hn::GetLane(total) / divisor;
    }
}

void sumRows(Rows<const float> from, Size rows, Size columns, float scale, float* sums) {
    sumDown(from, rows, columns, scale, sums, [](Floats values, Size) { return values; });
}

void sumSquaredDistances(Rows<const float> from, Size rows, Size columns, const float* means, float* sums) {
    sumDown(from, rows, columns, 1, sums, [=](Floats values, Size column) {
        const Floats distance = values - load(means + column, columns - column);
        return distance * distance;
    });
}

} // namespace ty::kernels::HWY_NAMESPACE
