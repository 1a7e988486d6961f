#include "engine/prune/matrices.h"

#include "engine/backends/cpu/matrix_product.h"

namespace ty {
namespace {

cpu::MatrixOperand operandOf(const FloatMatrix& matrix, bool isTransposed = false) {
    return {matrix.data(), matrix.rows(), matrix.cols(), isTransposed};
}

/// Calls `visit(offset, row, column)` for each element of a tensor that is unfolded along the axis.
void forEachUnfolded(const Extents& extents, int axis, const auto& visit) {
    const std::int64_t outer = elementCount(std::span(extents).first(axis));
    const std::int64_t inner = elementCount(std::span(extents).subspan(axis + 1));
    for (std::int64_t slice = 0, offset = 0; slice < outer; ++slice) {
        for (std::int64_t row = 0; row < extents[axis]; ++row) {
            for (std::int64_t at = 0; at < inner; ++at)
                visit(offset++, row, slice * inner + at);
        }
    }
}

} // namespace

FloatMatrix productOf(const FloatMatrix& left, const FloatMatrix& right) {
    FloatMatrix result = FloatMatrix::Zero(left.rows(), right.cols());
    cpu::addProduct(result.data(), 1, operandOf(left), operandOf(right));
    return result;
}

void addTransposedProduct(FloatMatrix& result, float scale, const FloatMatrix& left,
                          const FloatMatrix& right) {
    cpu::addProduct(result.data(), scale, operandOf(left, true), operandOf(right));
}

FloatMatrix unfolded(const Tensor& tensor, int axis) {
    const Tensor floats = tensor.convertedTo(ElementType::F32);
    const std::span<const float> values = floats.values<float>();
    const std::int64_t length = tensor.extents()[axis];
    FloatMatrix rows(length, tensor.size() / std::max<std::int64_t>(length, 1));
    forEachUnfolded(tensor.extents(), axis, [&](std::int64_t offset, std::int64_t row, std::int64_t column) {
        rows(row, column) = values[offset];
    });
    return rows;
}

Tensor folded(const FloatMatrix& rows, const Tensor& model, int axis) {
    Extents extents = model.extents();
    extents[axis] = rows.rows();
    const Tensor floats(ElementType::F32, extents, [&](std::byte* data) {
        forEachUnfolded(extents, axis,
                        [&, values = reinterpret_cast<float*>(data)](std::int64_t offset, std::int64_t row,
                                                                     std::int64_t column) {
                            values[offset] = rows(row, column);
                        });
    });
    return floats.convertedTo(model.element());
}

} // namespace ty
