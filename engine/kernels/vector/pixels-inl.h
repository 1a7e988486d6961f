namespace ty::kernels::HWY_NAMESPACE {

void blend(const float* from, std::span<const Tap> taps, Size length, float* to) {
    for (Size at = 0; at < length; at += lanes) {
        Floats sum = splat(-0.0F); // Starting from −0 preserves the sign of a zero term.
        for (const Tap& tap : taps)
            sum += tap.weight * load(from + tap.offset + at, length - at);
        store(to + at, sum, length - at);
    }
}

void standardise(Rows<const float> from, const float* means, const float* factors, Rows<float> to, Size rows,
                 Size columns, const Epilogue& epilogue) {
    const Rows<const float> residual = epilogue.residual;
    const float low = epilogue.low;
    const float high = epilogue.high;
    const float* bias = epilogue.bias;
    for (Size row = 0; row < rows; ++row) {
        for (Size at = 0; at < columns; at += lanes) {
            const Size left = columns - at;
            Floats value =
                (load(from.at(row, at), left) - load(means + at, left)) * load(factors + at, left) +
                load(bias + at, left);
            if (residual.data)
                value += load(residual.at(row, at), left);
            store(to.at(row, at), clamped(value, low, high), left);
        }
    }
    applyPostOps(epilogue, to, rows, columns);
}

} // namespace ty::kernels::HWY_NAMESPACE
