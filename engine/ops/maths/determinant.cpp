#include "engine/ops/common/floats.h"
#include "engine/ops/common/settings.h"
#include "engine/ops/families.h"

#include <algorithm>
#include <cmath>

namespace ty::ops {
namespace {

/// Gaussian elimination with the largest pivot of each column. It destroys the matrix.
double determinantOf(std::vector<double>& matrix, std::int64_t side) {
    const auto row = [&](std::int64_t index) { return matrix.begin() + index * side; };
    double result = 1;
    for (std::int64_t column = 0; column < side && result != 0; ++column) {
        const std::int64_t pivot =
            std::ranges::max(std::views::iota(column, side), {},
                             [&](std::int64_t index) { return std::abs(row(index)[column]); });
        if (pivot != column) {
            std::swap_ranges(row(column), row(column + 1), row(pivot));
            result = -result;
        }
        result *= row(column)[column];
        for (std::int64_t below = column + 1; below < side; ++below) {
            const double factor = row(below)[column] / row(column)[column];
            for (std::int64_t at = column; at < side; ++at)
                row(below)[at] -= factor * row(column)[at];
        }
    }
    return result;
}

Types inferDeterminant(const NodeContext& context) {
    requireFloat(context);
    const Shape& shape = context.shape(0);
    if (shape.size() < 2 || shape.back().conflictsWith(shape[shape.size() - 2]))
        failAt(0, "expected square matrices, got {}", toString(shape));
    return {{context.element(), {shape.begin(), shape.end() - 2}}};
}

Kernel determinantKernel(const NodeContext& context) {
    const std::int64_t side = context.extents(0).back();
    return onFloats(context.element(),
                    [side, count = elementCount(context.outputExtents()),
                     matrix = std::vector<double>(side * side)](const FloatBuffers& buffers) mutable {
                        for (std::int64_t index = 0; index < count; ++index) {
                            for (std::int64_t at = 0; at < side * side; ++at)
                                matrix[at] = buffers.in(0)[index * side * side + at];
                            buffers.out().set(index, determinantOf(matrix, side));
                        }
                    });
}

} // namespace

void addDeterminant(Registry& registry) {
    registry.add({
        .type = "Det",
        .title = "Determinant",
        .namePrefix = "det",
        .category = Category::Maths,
        .help = "The determinant of each matrix in the last two axes.",
        .inputs = {{"X"}},
        .infer = inferDeterminant,
        .kernel = determinantKernel,
        .lacksGradient = true,
    });
}

} // namespace ty::ops
