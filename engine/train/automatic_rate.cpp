// Polyak's step: the rate at which one update would bring the loss to zero, if the loss were linear. Adam
// moves each weight by about the rate, so the loss falls by about the rate times the sum of the gradients'
// sizes. That gives a small network a large rate, and a pretrained transformer or a student that has little
// to learn a small one.

#include "engine/train/automatic_rate.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// No step moves a weight by more than about this share of a usual weight's size.
constexpr double largestRelativeRate = 0.1;

constexpr double warmUpSteps = 10;

/// The loss cannot really reach zero, so in a long training the rate would feed on its own noise. Past this
/// many steps it falls with their square root.
constexpr double undampedSteps = 100;

/// The share of its mean squared gradients that Adam keeps in each step.
constexpr double adamMemory = 0.999;

/// Momentum averages the gradients of several steps, so a step is safe at a multiple of Polyak's. The ends
/// were measured on a pruned CNN, which gains from speed, and on DistilBERT, which memorises its batches.
double polyakFactorFor(double weights) { return std::clamp(700 / std::cbrt(weights), 2.0, 12.0); }

/// Sums over the trained weights, estimated from a few of each tensor.
struct WeightSizes {
    double count = 0;
    double weights = 0;   ///< The sum of their magnitudes.
    double gradients = 0; ///< The sum of the root mean squares that Adam keeps of their gradients.
};

WeightSizes sizesIn(const TrainingState& state) {
    constexpr std::size_t probes = 251; // A prime, so that the probes fall in different columns.
    WeightSizes sizes;
    for (const Variable& variable : state.variables() | std::views::values) {
        const std::size_t count = variable.variance.size() / sizeof(float);
        const std::size_t taken = std::min(count, probes);
        const auto* weights = reinterpret_cast<const float*>(variable.values.data());
        const auto* squares = reinterpret_cast<const float*>(variable.variance.data());
        const double unbias = 1 / (1 - std::pow(adamMemory, variable.updates));
        for (std::size_t probe = 0; probe < taken; ++probe) {
            const std::size_t at = probe * count / taken;
            const double share = static_cast<double>(count) / static_cast<double>(taken);
            sizes.count += share;
            sizes.weights += share * std::abs(weights[at]);
            sizes.gradients += share * std::sqrt(squares[at] * unbias);
        }
    }
    return sizes;
}

/// Weighs the steps as Adam weighs their squared gradients.
double recentMeanOf(std::span<const double> losses) {
    constexpr std::size_t mostSteps = 4'000;
    double total = 0;
    double weights = 0;
    double weight = 1;
    for (const double loss : losses | std::views::reverse | std::views::take(mostSteps)) {
        total += weight * loss;
        weights += weight;
        weight *= adamMemory;
    }
    return total / weights;
}

} // namespace

double automaticRate(const TrainingState& state, std::span<const double> losses, double done) {
    const WeightSizes sizes = sizesIn(state);
    if (losses.empty() || !(sizes.gradients > 0))
        return 0;
    const double peak = std::clamp(polyakFactorFor(sizes.count) * recentMeanOf(losses) / sizes.gradients, 0.0,
                                   largestRelativeRate * sizes.weights / sizes.count);
    const auto steps = static_cast<double>(losses.size());
    return peak * std::min({steps / warmUpSteps, 1.0, std::sqrt(undampedSteps / steps)}) * (1 - done);
}

} // namespace ty
