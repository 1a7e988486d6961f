#pragma once

#include <cstdint>
#include <limits>
#include <span>

/// Our own f32 kernels, for the cases that oneDNN is slow at. They know neither graphs nor plans.
namespace ty::kernels {

using Size = std::int64_t;

/// A matrix whose columns are neighbours.
template <class T>
struct Rows {
    T* data = nullptr;
    Size stride = 0;

    T* at(Size row, Size column = 0) const { return data + row * stride + column; }
    Rows from(Size row, Size column = 0) const { return {data ? at(row, column) : nullptr, stride}; }
    Rows<const T> readOnly() const { return {data, stride}; }
};

/// A matrix that lies in memory in any way.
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
    ParametricRelu,
    // These use alpha and beta, as ONNX's operators do. A Clamp's are its bounds.
    Clamp,
    LeakyRelu,
    HardSigmoid,
    Swish,
    // These use nothing.
    HardSwish,
    Sigmoid,
    Tanh,
    Gelu,
    GeluByTanh,
    Square,
    Cube,
    Exp,
    Reciprocal,
    Sqrt,
    Abs,
    Negate,
    NanToZero,

    // These have no vector code of ours, and call the post-op's function for each element. oneDNN has code
    // for
    // the first two.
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

/// One thing that is done to each element of a matrix.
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

/// What a kernel does to its sums, in this order. Only the postOps need the sums to leave their registers.
struct Epilogue {
    const float* bias = nullptr; ///< For each column.
    Rows<const float> residual;
    float low = -std::numeric_limits<float>::infinity();
    float high = std::numeric_limits<float>::infinity();
    std::span<const PostOp> postOps;
    Size firstRow = 0; ///< In the postOps' operands.
    Size firstColumn = 0;

    /// For the part of the result that starts there.
    Epilogue from(Size row, Size column) const {
        return {bias ? bias + column : nullptr,
                residual.from(row, column),
                low,
                high,
                postOps,
                firstRow + row,
                firstColumn + column};
    }
};

} // namespace ty::kernels
