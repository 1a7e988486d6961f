namespace ty::kernels::HWY_NAMESPACE {
namespace {

struct Block {
    Rows<const float> from;
    Rows<float> to;
    Size rows;
    Size columns;
};

/// `compute` gets the values, their row and column, and how many are left in the row.
template <class Compute>
TY_INLINE void forEachVector(const Block block, const Compute& compute) {
    for (Size row = 0; row < block.rows; ++row) {
        const float* from = block.from.at(row);
        float* to = block.to.at(row);
        Size at = 0;
        for (; at + lanes <= block.columns; at += lanes)
            store(to + at, compute(load(from + at), row, at, lanes));
        if (const Size left = block.columns - at; left > 0)
            storeFew(to + at, compute(loadFew(from + at, left), row, at, left), left);
    }
}

template <class Function>
void map(const Block& block, const Function function) {
    forEachVector(block, [&](Floats x, Size, Size, Size) { return function(x); });
}

template <class Function>
void combine(const Block& block, const Strided operand, const Function function) {
    if (operand.columnStride == 0) {
        forEachVector(block, [&](Floats x, Size row, Size, Size) {
            return function(x, splat(operand.data[row * operand.rowStride]));
        });
    } else {
        forEachVector(block, [&](Floats x, Size row, Size column, Size left) {
            return function(x, load(operand.data + row * operand.rowStride + column, left));
        });
    }
}

} // namespace

void apply(const PostOp& postOp, Rows<const float> from, Rows<float> to, Size rows, Size columns) {
    const Block block{from, to, rows, columns};
    const float alpha = postOp.alpha;
    const float beta = postOp.beta;
    using enum Operation;
    switch (postOp.operation) {
    case Add: return combine(block, postOp.operand, [](Floats x, Floats y) { return x + y; });
    case Subtract: return combine(block, postOp.operand, [](Floats x, Floats y) { return x - y; });
    case SubtractFrom: return combine(block, postOp.operand, [](Floats x, Floats y) { return y - x; });
    case Multiply: return combine(block, postOp.operand, [](Floats x, Floats y) { return x * y; });
    case Divide: return combine(block, postOp.operand, [](Floats x, Floats y) { return x / y; });
    case DivideInto: return combine(block, postOp.operand, [](Floats x, Floats y) { return y / x; });
    case Maximum:
        return combine(block, postOp.operand,
                       [](Floats x, Floats y) { return hn::IfThenElse(hn::IsNaN(x), x, atLeast(x, y)); });
    case Minimum:
        return combine(block, postOp.operand,
                       [](Floats x, Floats y) { return hn::IfThenElse(hn::IsNaN(x), x, atMost(x, y)); });
    case ReplaceWhere:
        return combine(block, postOp.operand,
                       [=](Floats x, Floats y) { return hn::IfThenElse(y == Floats{}, x, splat(alpha)); });
    case ReplaceUnless:
        return combine(block, postOp.operand,
                       [=](Floats x, Floats y) { return hn::IfThenElse(y == Floats{}, splat(alpha), x); });
    case ParametricRelu:
        return combine(block, postOp.operand,
                       [](Floats x, Floats y) { return hn::IfThenElse(x < Floats{}, x * y, x); });
    case Clamp: return map(block, [=](Floats x) { return clamped(x, alpha, beta); });
    case LeakyRelu: return map(block, [=](Floats x) { return hn::IfThenElse(x < Floats{}, x * alpha, x); });
    case HardSigmoid: return map(block, [=](Floats x) { return clamped(x * alpha + beta, 0, 1); });
    case Swish: return map(block, [=](Floats x) { return timesSigmoid(x, x, alpha); });
    case HardSwish: return map(block, [](Floats x) { return x * clamped(x * (1.0F / 6) + 0.5F, 0, 1); });
    case Sigmoid: return map(block, [](Floats x) { return timesSigmoid(splat(1), x, 1); });
    case Tanh: return map(block, [](Floats x) { return hyperbolicTangent(x); });
    case Gelu: return map(block, [](Floats x) { return gelu(x); });
    case GeluByTanh: return map(block, [](Floats x) { return geluByTanh(x); });
    case Square: return map(block, [](Floats x) { return x * x; });
    case Cube: return map(block, [](Floats x) { return x * x * x; });
    case Exp: return map(block, [](Floats x) { return exponential(x); });
    case Log: return map(block, [](Floats x) { return logarithm(x); });
    case Sine: return map(block, [](Floats x) { return sinusoid<false>(x); });
    case Cosine: return map(block, [](Floats x) { return sinusoid<true>(x); });
    case Reciprocal: return map(block, [](Floats x) { return 1 / x; });
    case Sqrt: return map(block, [](Floats x) { return hn::Sqrt(x); });
    case Abs: return map(block, [](Floats x) { return hn::Abs(x); });
    case Negate: return map(block, [](Floats x) { return hn::Neg(x); });
    case NanToZero: return map(block, [](Floats x) { return hn::IfThenZeroElse(hn::IsNaN(x), x); });
    case Elu:
    case Mish:
    case Scalar:
        for (Size row = 0; row < rows; ++row) {
            for (Size at = 0; at < columns; ++at)
                *to.at(row, at) = static_cast<float>(postOp.function(*from.at(row, at), {alpha, beta}));
        }
    }
}

void applyPostOps(const Epilogue& epilogue, Rows<float> values, Size rows, Size columns) {
    for (const PostOp& postOp : epilogue.postOps) {
        PostOp part = postOp.from(epilogue.firstRow, epilogue.firstColumn);
        part.operand.rowStride *= epilogue.rowStep;
        apply(part, values.readOnly(), values, rows, columns);
    }
}

} // namespace ty::kernels::HWY_NAMESPACE
