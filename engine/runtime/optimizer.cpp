#include "engine/runtime/optimizer.h"

#include "engine/core/os/thread_team.h"
#include "engine/target/cpu_clones.h"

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

/// Some of a variable's elements, and their gradients.
struct UpdateTerms {
    std::int64_t count;
    float* weights;
    float* momentum;
    float* variance; ///< Null for SGD.
    const float* gradient;
    float clip;
    float beta;

    UpdateTerms part(std::int64_t first, std::int64_t length) const {
        return {length,
                weights + first,
                momentum + first,
                variance ? variance + first : nullptr,
                gradient + first,
                clip,
                beta};
    }
};

TY_FOR_EACH_CPU void updateBySgd(const UpdateTerms terms, const Optimizer& optimizer) {
    const auto rate = static_cast<float>(optimizer.rate);
    const auto decay = static_cast<float>(optimizer.weightDecay);
#pragma omp simd
    for (std::int64_t at = 0; at < terms.count; ++at) {
        const float speed = flushed(terms.beta * terms.momentum[at] + terms.clip * terms.gradient[at] +
                                    decay * terms.weights[at]);
        terms.momentum[at] = speed;
        terms.weights[at] -= rate * speed;
    }
}

TY_FOR_EACH_CPU void updateByAdam(const UpdateTerms terms, const Optimizer& optimizer, double updates) {
    const bool isDecoupled = optimizer.kind == OptimizerKind::AdamW;
    const auto decay = static_cast<float>(isDecoupled ? 0 : optimizer.weightDecay);
    const auto kept = static_cast<float>(isDecoupled ? 1 - optimizer.rate * optimizer.weightDecay : 1);
    const auto rate = static_cast<float>(optimizer.rate / (1 - std::pow(optimizer.momentum, updates)));
    const auto unbias = static_cast<float>(1 / std::sqrt(1 - std::pow(adamBeta2, updates)));
#pragma omp simd
    for (std::int64_t at = 0; at < terms.count; ++at) {
        const float slope = terms.clip * terms.gradient[at] + decay * terms.weights[at];
        const float mean = flushed(terms.beta * terms.momentum[at] + (1 - terms.beta) * slope);
        const float square =
            flushed(float{adamBeta2} * terms.variance[at] + float{1 - adamBeta2} * slope * slope);
        terms.momentum[at] = mean;
        terms.variance[at] = square;
        terms.weights[at] =
            kept * terms.weights[at] - rate * mean / (std::sqrt(square) * unbias + adamEpsilon);
    }
}

} // namespace

void update(Variable& variable, const float* gradient, double totalNorm, const Optimizer& optimizer) {
    ++variable.updates;
    const bool isSgd = optimizer.kind == OptimizerKind::Sgd;
    const UpdateTerms terms{
        static_cast<std::int64_t>(variable.values.size() / sizeof(float)),
        reinterpret_cast<float*>(variable.values.data()),
        lazilyZeroed(variable.momentum, variable.values.size()),
        isSgd ? nullptr : lazilyZeroed(variable.variance, variable.values.size()),
        gradient,
        static_cast<float>(
            optimizer.clipNorm > 0 ? std::min(1.0, optimizer.clipNorm / (totalNorm + clipEpsilon)) : 1),
        static_cast<float>(optimizer.momentum)};
    const int threads = terms.count >= leastParallelWeights ? teamSize() : 1;
    forEachBand(terms.count, threads, [&](std::int64_t first, std::int64_t count) {
        if (isSgd)
            updateBySgd(terms.part(first, count), optimizer);
        else
            updateByAdam(terms.part(first, count), optimizer, static_cast<double>(variable.updates));
    });
}

} // namespace ty
