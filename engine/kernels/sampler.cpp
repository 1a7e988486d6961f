#include "engine/kernels/sampler.h"

#include "engine/core/error.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

namespace ty::kernels {
namespace {

/// The first of the highest. The loop over lanes lets the compiler use vectors.
std::int64_t indexOfBest(std::span<const float> scores) {
    constexpr std::size_t lanes = 16;
    std::array<float, lanes> best{};
    best.fill(-std::numeric_limits<float>::infinity());
    std::array<int, lanes> nans{};
    const auto take = [&](std::size_t lane, float score) {
        best[lane] = score > best[lane] ? score : best[lane];
        nans[lane] |= std::isnan(score) ? 1 : 0;
    };
    std::size_t first = 0;
    for (; first + lanes <= scores.size(); first += lanes) {
        for (std::size_t lane = 0; lane < lanes; ++lane)
            take(lane, scores[first + lane]);
    }
    for (const float score : scores.subspan(first))
        take(0, score);
    const float highest = std::ranges::max(best);
    if (std::ranges::max(nans) != 0 || !std::isfinite(highest))
        fail("the model's scores for the next token are not finite numbers");
    return std::ranges::find(scores, highest) - scores.begin();
}

} // namespace

std::span<const float> Sampler::penalised(std::span<const float> logits, std::span<const std::int64_t> text) {
    if (settings_.repetitionPenalty == 1)
        return logits;
    const float penalty = settings_.repetitionPenalty;
    scores_.assign(logits.begin(), logits.end());
    for (const std::int64_t id : text) {
        if (id >= 0 && id < std::ssize(logits))
            scores_[id] = logits[id] < 0 ? logits[id] * penalty : logits[id] / penalty;
    }
    return scores_;
}

/// The fewest of the best candidates that reach top-p, whose weights `total` then sums. A heap spares sorting
/// the rest.
std::span<const Sampler::Candidate> Sampler::likeliest(double& total) {
    const double wanted = settings_.topP * total;
    std::make_heap(candidates_.begin(), candidates_.end());
    auto end = candidates_.end();
    total = 0;
    while (end != candidates_.begin() && (total < wanted || total == 0)) {
        std::pop_heap(candidates_.begin(), end--);
        total += end->weight;
    }
    return {end, candidates_.end()};
}

std::int64_t Sampler::choose(std::span<const float> logits, std::span<const std::int64_t> text, double draw) {
    const std::span<const float> scores = penalised(logits, text);
    const std::int64_t best = indexOfBest(scores);
    if (settings_.temperature == 0)
        return best;

    candidates_.clear();
    for (std::int32_t id = 0; id < std::ssize(scores); ++id)
        candidates_.push_back({scores[id], id});
    if (const std::int64_t dropped = std::ssize(scores) - settings_.topK; settings_.topK > 0 && dropped > 0) {
        std::nth_element(candidates_.begin(), candidates_.begin() + dropped, candidates_.end());
        candidates_.erase(candidates_.begin(), candidates_.begin() + dropped);
        // The order must not depend on the standard library.
        std::sort(candidates_.begin(), candidates_.end());
    }
    double total = 0;
    for (Candidate& candidate : candidates_) {
        candidate.weight = std::exp((candidate.weight - scores[best]) / settings_.temperature);
        total += candidate.weight;
    }
    const std::span<const Candidate> kept = settings_.topP < 1 ? likeliest(total) : candidates_;

    double left = draw * total;
    for (const Candidate& candidate : kept) {
        if (left -= candidate.weight; left < 0)
            return candidate.id;
    }
    return best;
}

std::vector<TokenChance> chancesOf(std::span<const float> logits, std::int64_t chosen, std::int64_t count) {
    std::vector<std::int64_t> ids(std::min(count, std::ssize(logits)));
    const auto all = std::views::iota(std::int64_t{0}, std::ssize(logits));
    std::ranges::partial_sort_copy(all, ids,
                                   [&](std::int64_t a, std::int64_t b) { return logits[a] > logits[b]; });
    const float highest = logits[indexOfBest(logits)];
    const auto weightOf = [&](float score) { return double{std::exp(score - highest)}; };
    const double total = std::transform_reduce(logits.begin(), logits.end(), 0.0, std::plus(), weightOf);

    std::vector<TokenChance> chances{{chosen, std::exp(double{logits[chosen]} - highest) / total}};
    for (const std::int64_t id : ids)
        chances.push_back({id, std::exp(double{logits[id]} - highest) / total});
    return chances;
}

} // namespace ty::kernels
