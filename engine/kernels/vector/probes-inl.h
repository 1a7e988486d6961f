namespace ty::kernels::HWY_NAMESPACE {

TY_INLINE float totalOfSums(const Floats (&sums)[Probes::sums]) {
    Floats total = hn::Zero(floats);
    TY_UNROLL
    for (const Floats& sum : sums)
        total += sum;
    return hn::ReduceSum(floats, total);
}

float multiplyAndAdd(float seed, Size rounds) {
    Floats sums[Probes::sums];
    TY_UNROLL
    for (Size at = 0; at < Probes::sums; ++at)
        sums[at] = hn::Set(floats, seed * static_cast<float>(at));
    const Floats factor = hn::Set(floats, seed);
    for (Size round = 0; round < rounds; ++round) {
        TY_UNROLL
        for (Floats& sum : sums)
            sum = hn::MulAdd(sum, factor, factor);
    }
    return totalOfSums(sums);
}

float readAll(const float* values, Size count) {
    Floats sums[Probes::sums]{};
    for (Size first = 0; first < count; first += Probes::sums * lanes) {
        TY_UNROLL
        for (Size at = 0; at < Probes::sums; ++at)
            sums[at] += hn::Load(floats, values + first + at * lanes);
    }
    return totalOfSums(sums);
}

Probes probesOfTarget() { return {lanes, multiplyAndAdd, readAll}; }

} // namespace ty::kernels::HWY_NAMESPACE
