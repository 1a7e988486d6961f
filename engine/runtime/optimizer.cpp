#include "engine/runtime/optimizer.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

constexpr double adamBeta2 = 0.999;
constexpr float adamEpsilon = 1e-8F;
constexpr double clipEpsilon = 1e-6;
constexpr std::int64_t leastParallelWeights = 1 << 14;

float* lazilyZeroed(AlignedBytes& memory, std::size_t bytes) {
    if (memory.size() != bytes) {
        memory = AlignedBytes(bytes);
        std::fill_n(memory.data(), bytes, std::byte{0});
    }
    return reinterpret_cast<float*>(memory.data());
}

/// The moments of a weight that gets no gradient decay into denormals, which are slow.
inline float flushed(float moment) { return std::abs(moment) < 1e-32F ? 0 : moment; }

struct UpdateTerms {
    std::int64_t count;
    float* weights;
    float* momentum;
    const float* gradient;
    float clip;
    float beta;
};

void updateBySgd(const UpdateTerms terms, const Optimizer& optimizer) {
    const auto rate = static_cast<float>(optimizer.rate);
    const auto decay = static_cast<float>(optimizer.weightDecay);
#pragma omp parallel for simd firstprivate(terms) if (parallel : terms.count >= leastParallelWeights)
    for (std::int64_t at = 0; at < terms.count; ++at) {
        const float speed = flushed(terms.beta * terms.momentum[at] + terms.clip * terms.gradient[at] +
                                    decay * terms.weights[at]);
        terms.momentum[at] = speed;
        terms.weights[at] -= rate * speed;
    }
}

void updateByAdam(const UpdateTerms terms, Variable& variable, const Optimizer& optimizer) {
    float* variance = lazilyZeroed(variable.variance, variable.values.size());
    const auto updates = static_cast<double>(variable.updates);
    const bool isDecoupled = optimizer.kind == OptimizerKind::AdamW;
    const auto decay = static_cast<float>(isDecoupled ? 0 : optimizer.weightDecay);
    const auto kept = static_cast<float>(isDecoupled ? 1 - optimizer.rate * optimizer.weightDecay : 1);
    const auto rate = static_cast<float>(optimizer.rate / (1 - std::pow(optimizer.momentum, updates)));
    const auto unbias = static_cast<float>(1 / std::sqrt(1 - std::pow(adamBeta2, updates)));
#pragma omp parallel for simd firstprivate(terms) if (parallel : terms.count >= leastParallelWeights)
    for (std::int64_t at = 0; at < terms.count; ++at) {
        const float slope = terms.clip * terms.gradient[at] + decay * terms.weights[at];
        const float mean = flushed(terms.beta * terms.momentum[at] + (1 - terms.beta) * slope);
        const float square = flushed(float{adamBeta2} * variance[at] + float{1 - adamBeta2} * slope * slope);
        terms.momentum[at] = mean;
        variance[at] = square;
        terms.weights[at] =
            kept * terms.weights[at] - rate * mean / (std::sqrt(square) * unbias + adamEpsilon);
    }
}

} // namespace

void update(Variable& variable, const float* gradient, double totalNorm, const Optimizer& optimizer) {
    ++variable.updates;
    const UpdateTerms terms{
        static_cast<std::int64_t>(variable.values.size() / sizeof(float)),
        reinterpret_cast<float*>(variable.values.data()),
        lazilyZeroed(variable.momentum, variable.values.size()),
        gradient,
        static_cast<float>(
            optimizer.clipNorm > 0 ? std::min(1.0, optimizer.clipNorm / (totalNorm + clipEpsilon)) : 1),
        static_cast<float>(optimizer.momentum)};
    if (optimizer.kind == OptimizerKind::Sgd)
        updateBySgd(terms, optimizer);
    else
        updateByAdam(terms, variable, optimizer);
}

} // namespace ty
