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

/// Folds each column. `fold` gets the total so far, a vector of one row's values, and its first column.
template <class Fold>
void foldDown(Rows<const float> from, Size rows, Size columns, float start, float divisor, float* to,
              const Fold& fold) {
    constexpr Size mostVectors = 4;
    for (Size first = 0; first < columns; first += mostVectors * lanes) {
        asConstant<mostVectors>(partsOf(columns - first, lanes), [&](auto vectors) {
            Floats totals[mostVectors]{splat(start), splat(start), splat(start), splat(start)};
            for (Size row = 0; row < rows; ++row) {
                TY_UNROLL
                for (Size x = 0, at = first; x < vectors(); ++x, at += lanes)
                    totals[x] = fold(totals[x], load(from.at(row, at), columns - at), at);
            }
            TY_UNROLL
            for (Size x = 0; x < vectors(); ++x)
                store(to + first + x * lanes, totals[x] / divisor, columns - first - x * lanes);
        });
    }
}

/// The largest of a row's values, each times `sign`, or NaN if one is.
TY_INLINE float largestOf(const float* row, Size length, float sign) {
    Floats largest = splat(sign * row[0]);
    for (Size at = 0; at < length; at += lanes)
        largest = largerOrNan(largest, sign * keepFirst(load(row + at, length - at), length - at, row[0]));
    return hn::AllFalse(floats, hn::IsNaN(largest)) ? hn::ReduceMax(floats, largest) : NAN;
}

struct RowStatistics {
    Floats mean;
    Floats inverseDeviation;
};

TY_INLINE RowStatistics statisticsOf(const RowNorm& norm, const float* row) {
    const auto count = static_cast<float>(norm.length);
    const Floats mean =
        norm.centres
            ? totalOver(norm.length, [row](Size at, Size left) { return load(row + at, left); }) / count
            : Floats{};
    const Floats squares = totalOver(norm.length, [row, mean](Size at, Size left) {
        const Floats distance = keepFirst(load(row + at, left) - mean, left, 0);
        return distance * distance;
    });
    return {mean, 1 / hn::Sqrt(squares / count + norm.epsilon)};
}

} // namespace

void exponentiate(Rows<const float> from, Rows<float> to, Size rows, Size columns, float* factors) {
    // All the maxima come first, so that no row waits for the long latency of its own.
    for (Size y = 0; y < rows; ++y) {
        const float* row = from.at(y);
        Floats largest = splat(row[0]);
        for (Size at = 0; at < columns; at += lanes)
            largest = atLeast(largest, keepFirst(load(row + at, columns - at), columns - at, row[0]));
        factors[y] = hn::ReduceMax(floats, largest);
    }
    for (Size y = 0; y < rows; ++y) {
        const auto term = [row = from.at(y), powers = to.at(y), largest = factors[y]](Size at, Size left) {
            // Tiny terms are set to zero: they are negligible, and as denormals they would slow every Gemm
            // that reads them.
            constexpr float negligible = -100;
            const Floats exponent = (load(row + at, left) - largest) * log2OfE;
            const Floats power = boundedPowerOfTwo(atLeast(splat(negligible), exponent));
            const Floats kept = keepFirst(hn::IfThenZeroElse(exponent < splat(negligible), power), left, 0);
            store(powers + at, kept, left);
            return kept;
        };
        factors[y] = 1 / hn::GetLane(totalOver(columns, term));
    }
}

void softmax(Rows<const float> from, Rows<float> to, Size rows, Size columns) {
    constexpr Size mostRows = 8;
    const Size cachedRows = lesser(partsOf(2048, columns), mostRows);
    for (Size first = 0; first < rows; first += cachedRows) {
        const Size count = lesser(rows - first, cachedRows);
        float factors[mostRows];
        exponentiate(from.from(first), to.from(first), count, columns, factors);
        apply({.operation = Operation::Multiply, .operand = {factors, 1, 0}}, to.from(first).readOnly(),
              to.from(first), count, columns);
    }
}

void normalise(const RowNorm& norm, const float* from, float* to, Size rows) {
    const auto [length, scale, bias, epsilon, centres] = norm;
    for (Size row = 0; row < rows; ++row, from += length, to += length) {
        const auto [mean, inverse] = statisticsOf(norm, from);
        for (Size at = 0; at < length; at += lanes) {
            const Size left = length - at;
            const Floats scaled = (load(from + at, left) - mean) * inverse * load(scale + at, left);
            store(to + at, bias ? scaled + load(bias + at, left) : scaled, left);
        }
    }
}

void reverseNorm(const RowNorm& norm, const float* input, const float* gradOutput, float* toInput,
                 float* sums) {
    const Size length = norm.length;
    const auto count = static_cast<float>(length);
    const RowStatistics statistics = statisticsOf(norm, input);
    const auto normalised = [&](Size at, Size left) {
        return (load(input + at, left) - statistics.mean) * statistics.inverseDeviation;
    };
    const auto scaled = [gradOutput, scale = norm.scale](Size at, Size left) {
        return load(gradOutput + at, left) * load(scale + at, left);
    };
    const Floats viaMean = norm.centres ? totalOver(length, scaled) / count : Floats{};
    const Floats viaDeviation =
        totalOver(length, [&](Size at, Size left) { return scaled(at, left) * normalised(at, left); }) /
        count;
    for (Size at = 0; at < length; at += lanes) {
        const Size left = length - at;
        const Floats value = normalised(at, left);
        const Floats gradient = load(gradOutput + at, left);
        store(sums + at, load(sums + at, left) + gradient * value, left);
        store(sums + length + at, load(sums + length + at, left) + gradient, left);
        if (toInput)
            store(toInput + at,
                  (scaled(at, left) - viaMean - value * viaDeviation) * statistics.inverseDeviation, left);
    }
}

void reduceRows(Reduction kind, Rows<const float> from, Size rows, Size columns, float divisor,
                float* totals) {
    const float sign = kind == Reduction::Minimum ? -1 : 1;
    for (Size y = 0; y < rows; ++y) {
        const auto term = [row = from.at(y)](Size at, Size left) { return load(row + at, left); };
        totals[y] = kind == Reduction::Sum ? hn::GetLane(totalOver(columns, term)) / divisor
                                           : sign * largestOf(from.at(y), columns, sign);
    }
}

void reduceColumns(Reduction kind, Rows<const float> from, Size rows, Size columns, float divisor,
                   float* totals) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    if (kind == Reduction::Sum)
        foldDown(from, rows, columns, 0, divisor, totals,
                 [](Floats total, Floats x, Size) { return total + x; });
    else if (kind == Reduction::Maximum)
        foldDown(from, rows, columns, -infinity, 1, totals,
                 [](Floats total, Floats x, Size) { return largerOrNan(total, x); });
    else
        foldDown(from, rows, columns, infinity, 1, totals,
                 [](Floats total, Floats x, Size) { return smallerOrNan(total, x); });
}

void sumSquaredDistances(Rows<const float> from, Size rows, Size columns, const float* means, float* sums) {
    foldDown(from, rows, columns, 0, 1, sums, [=](Floats total, Floats values, Size column) {
        const Floats distance = values - load(means + column, columns - column);
        return total + distance * distance;
    });
}

} // namespace ty::kernels::HWY_NAMESPACE
