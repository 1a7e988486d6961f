#include "engine/ops/ml/pairwise_coupling.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ty::ops {

PairwiseCoupling::PairwiseCoupling(std::int64_t classes)
    : classes_(classes), matrix_(classes * classes), gradient_(classes) {}

void PairwiseCoupling::fillMatrix(std::span<const double> wins) {
    constexpr double leastProbability = 1e-7;
    std::ranges::fill(matrix_, 0);
    auto next = wins.begin();
    for (std::int64_t first = 0; first < classes_; ++first) {
        for (std::int64_t second = first + 1; second < classes_; ++second) {
            const double win = std::clamp(*next++, leastProbability, 1 - leastProbability);
            q(first, first) += (1 - win) * (1 - win);
            q(second, second) += win * win;
            q(first, second) = q(second, first) = -win * (1 - win);
        }
    }
}

void PairwiseCoupling::solve(std::span<const double> wins, std::span<double> probabilities) {
    // LIBSVM stops this early, so a more exact solution would differ from the fitted model's answers.
    constexpr int mostSweeps = 100;
    const double tolerance = 0.005 / static_cast<double>(classes_);

    fillMatrix(wins);
    std::ranges::fill(probabilities, 1 / static_cast<double>(classes_));
    const auto weighted = [&](const double* values) {
        return std::inner_product(probabilities.begin(), probabilities.end(), values, 0.0);
    };
    for (int sweep = 0; sweep < mostSweeps; ++sweep) {
        for (std::int64_t row = 0; row < classes_; ++row)
            gradient_[row] = weighted(&q(row, 0));
        // At the minimum, every entry of Qp equals pᵀQp.
        const double objective = weighted(gradient_.data());
        if (std::ranges::all_of(gradient_,
                                [&](double slope) { return std::abs(slope - objective) < tolerance; }))
            return;

        for (std::int64_t moved = 0; moved < classes_; ++moved) {
            const double step = (weighted(gradient_.data()) - gradient_[moved]) / q(moved, moved);
            probabilities[moved] += step;
            for (std::int64_t at = 0; at < classes_; ++at) {
                gradient_[at] = (gradient_[at] + step * q(moved, at)) / (1 + step);
                probabilities[at] /= 1 + step;
            }
        }
    }
}

} // namespace ty::ops
