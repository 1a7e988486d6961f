#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ty::ops {

/// Turns the probabilities that each class beats each other into one probability for each class, by the
/// second method of Wu, Lin and Weng (2004). It minimises pᵀQp over the probabilities p.
class PairwiseCoupling {
public:
    explicit PairwiseCoupling(std::int64_t classes);

    /// `wins` has a probability for each pair i < j, in order: that i beats j.
    void solve(std::span<const double> wins, std::span<double> probabilities);

private:
    double& q(std::int64_t row, std::int64_t column) { return matrix_[row * classes_ + column]; }
    void fillMatrix(std::span<const double> wins);

    std::int64_t classes_;
    std::vector<double> matrix_;
    std::vector<double> gradient_; ///< Qp
};

} // namespace ty::ops
