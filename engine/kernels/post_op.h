#pragma once

#include <cstdint>
#include <limits>
#include <span>

/// The native kernels, for the cases that oneDNN is slow at. They know nothing of graphs or plans.
namespace ty::kernels {

using Size = std::int64_t;

/// A view of a matrix whose rows are contiguous and start `stride` elements apart.
template <class T>
struct Rows {
    T* data = nullptr;
    Size stride = 0;

    T* at(Size row, Size column = 0) const { return data + row * stride + column; }
    Rows from(Size row, Size column = 0) const { return {data ? at(row, column) : nullptr, stride}; }
    Rows<const T> readOnly() const { return {data, stride}; }
};

/// A read-only view of a matrix with arbitrary strides, in floats.
struct Strided {
    const float* data = nullptr;
    Size rowStride = 0;
    Size columnStride = 0;
};

enum class Operation : std::uint8_t {
    // These have an operand.
    Add,
    Subtract,
    SubtractFrom,
    Multiply,
    Divide,
    DivideInto,
    Maximum,
    Minimum,
    ReplaceWhere,  ///< Gives alpha where the operand is not zero.
    ReplaceUnless, ///< Gives alpha where it is zero.
    ParametricRelu,
    // These use alpha and beta, as ONNX's operators do. A Clamp's are its bounds.
    Clamp,
    LeakyRelu,
    HardSigmoid,
    Swish,
    // These have no operand or coefficient.
    HardSwish,
    Sigmoid,
    Tanh,
    Gelu,
    GeluByTanh,
    Square,
    Cube,
    Exp,
    Log,
    Sine,
    Cosine,
    Reciprocal,
    Sqrt,
    Abs,
    Negate,
    NanToZero,

    // These have no native vector code, and call the post-op's function for each element. oneDNN has vector
    // code for Elu and Mish.
    Elu,
    Mish,
    Scalar,
};

/// The numbers that an activation's attributes give it.
struct Coefficients {
    double a = 0;
    double b = 0;
};

using ScalarFunction = double (*)(double x, Coefficients k);

/// An elementwise operation that a kernel applies to a matrix.
struct PostOp {
    Operation operation{};
    float alpha = 0;
    float beta = 0;
    Strided operand; ///< Its column stride is 0 or 1.
    ScalarFunction function = nullptr;

    bool hasOperand() const { return operation <= Operation::ParametricRelu; }

    PostOp from(Size row, Size column) const {
        PostOp moved = *this;
        if (operand.data)
            moved.operand.data += row * operand.rowStride + column * operand.columnStride;
        return moved;
    }
};

/// What a kernel applies to its sums, in this order: bias, residual, clamp and post-ops. All but the post-ops
/// are applied while the sums are still in registers.
struct Epilogue {
    const float* bias = nullptr; ///< One value for each column.
    Rows<const float> residual;
    float low = -std::numeric_limits<float>::infinity();
    float high = std::numeric_limits<float>::infinity();
    std::span<const PostOp> postOps;
    Size firstRow = 0; ///< Where this part of the result starts in the post-ops' operands.
    Size firstColumn = 0;
    Size rowStep = 1; ///< The rows of those operands from one row of this part to the next.

    /// The epilogue for the part of the result that starts at this row and column.
    Epilogue from(Size row, Size column) const {
        return {bias ? bias + column : nullptr, residual.from(row, column), low,    high, postOps,
                firstRow + row * rowStep,       firstColumn + column,       rowStep};
    }

    /// The epilogue for the part of the result that has every `step`th row.
    Epilogue everyNthRow(Size step) const {
        Epilogue part = *this;
        part.residual.stride *= step;
        part.rowStep *= step;
        return part;
    }
};

} // namespace ty::kernels
