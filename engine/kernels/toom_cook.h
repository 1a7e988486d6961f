#pragma once

#include "engine/kernels/post_op.h"

#include <array>

/// The matrices of Winograd's minimal filtering along one axis: results = outputs · ((filters · taps) ⊙
/// (inputs · window)). They evaluate polynomials at some finite points and at infinity, which comes last.
namespace ty::kernels::toom_cook {

/// With zero and their negatives, these lose less precision than the customary 1 and 2.
inline constexpr float nearPoint = 0.625F;
inline constexpr float farPoint = 1.5F;

inline constexpr Size mostPoints = 8;

/// Only its top left corner is used.
using Matrix = std::array<std::array<float, mostPoints>, mostPoints>;

/// Of the multiples of an eighth, those for seven and eight points magnify rounding errors least.
constexpr std::array<double, mostPoints - 1> finitePoints(Size points) {
    if (points == 6)
        return {0, nearPoint, -nearPoint, farPoint, -farPoint};
    if (points == 7)
        return {0.25, -0.25, 0.875, -0.875, 1.75, -1.75};
    return {0, 1, -1, 0.5, -0.5, 2, -2};
}

/// A row for each point, of its first powers.
constexpr Matrix powers(Size points, Size count) {
    Matrix matrix{};
    for (Size point = 0; point + 1 < points; ++point) {
        double power = 1;
        for (Size at = 0; at < count; ++at, power *= finitePoints(points)[point])
            matrix[point][at] = static_cast<float>(power);
    }
    matrix[points - 1][count - 1] = 1;
    return matrix;
}

constexpr Matrix transposed(const Matrix& matrix) {
    Matrix result{};
    for (Size at = 0; at < mostPoints * mostPoints; ++at)
        result[at % mostPoints][at / mostPoints] = matrix[at / mostPoints][at % mostPoints];
    return result;
}

/// A row for each point: the coefficients of the polynomial that is zero at all the other finite ones.
constexpr Matrix inputs(Size points) {
    Matrix matrix{};
    for (Size point = 0; point < points; ++point) {
        std::array<double, mostPoints> product{1};
        for (Size other = 0; other + 1 < points; ++other) {
            for (Size at = points - 1; other != point && at >= 0; --at)
                product[at] = (at > 0 ? product[at - 1] : 0) - finitePoints(points)[other] * product[at];
        }
        for (Size at = 0; at < points; ++at)
            matrix[point][at] = static_cast<float>(product[at]);
    }
    return matrix;
}

constexpr Matrix filters(Size points, Size taps) {
    Matrix matrix = powers(points, taps);
    for (Size point = 0; point + 1 < points; ++point) {
        double distances = 1;
        for (Size other = 0; other + 1 < points; ++other)
            distances *= other == point ? 1 : finitePoints(points)[point] - finitePoints(points)[other];
        for (float& entry : matrix[point])
            entry = static_cast<float>(entry / distances);
    }
    return matrix;
}

constexpr Matrix outputs(Size points, Size results) { return transposed(powers(points, results)); }

} // namespace ty::kernels::toom_cook
