#include "engine/inspect/tensor_ranking.h"

#include "engine/inspect/tensor_elements.h"

#include <cmath>

namespace ty {
namespace {

/// Keeps the best of the scores that it is offered, which must come in order of their indices.
template <class Score>
class TopScores {
public:
    void offer(std::span<const Score> scores, std::int64_t index) {
        for (const Score score : scores) {
            if (lowest_ ? score > *lowest_ : !std::isnan(score))
                entries_.push_back({score, index});
            if (std::ssize(entries_) == 2 * Ranking::maxRanked)
                cut();
            ++index;
        }
    }

    std::vector<std::int64_t> finish() {
        std::ranges::sort(entries_, isAhead);
        std::vector<std::int64_t> indices(std::min(std::ssize(entries_), Ranking::maxRanked));
        std::ranges::transform(std::span(entries_).first(indices.size()), indices.begin(), &Entry::index);
        return indices;
    }

private:
    struct Entry {
        Score score;
        std::int64_t index;
    };

    static constexpr auto isAhead = [](const Entry& a, const Entry& b) {
        return a.score > b.score || (a.score == b.score && a.index < b.index);
    };

    void cut() {
        std::ranges::nth_element(entries_, entries_.begin() + Ranking::maxRanked - 1, isAhead);
        entries_.resize(Ranking::maxRanked);
        lowest_ = entries_.back().score;
    }

    std::vector<Entry> entries_;
    std::optional<Score> lowest_; ///< The score to beat, once enough entries have been kept.
};

/// Ranks 64-bit integers in their own type, because distinct values could tie as doubles.
template <class Integer>
std::vector<std::int64_t> bestIntegers(const Tensor& tensor, ScoreRow row) {
    TopScores<Integer> top;
    top.offer(tensor.values<Integer>().subspan(row.start, row.count), 0);
    return top.finish();
}

std::vector<std::int64_t> bestClasses(const Tensor& tensor, ScoreRow row) {
    if (tensor.element() == ElementType::I64)
        return bestIntegers<std::int64_t>(tensor, row);
    if (tensor.element() == ElementType::U64)
        return bestIntegers<std::uint64_t>(tensor, row);
    TopScores<double> top;
    forEachChunk(tensor, row.start, 1, row.count,
                 [&](std::span<const double> chunk, std::int64_t done) { top.offer(chunk, done); });
    return top.finish();
}

bool areProbabilities(const Tensor& tensor, ScoreRow row) {
    constexpr double roundingOfHalves = 0.02;
    double total = 0;
    bool areShares = isFloat(tensor.element());
    forEachChunk(tensor, row.start, 1, row.count, [&](std::span<const double> chunk, std::int64_t) {
        for (const double score : chunk) {
            areShares = areShares && score >= 0 && score <= 1;
            total += score;
        }
    });
    return areShares && std::abs(total - 1) < roundingOfHalves;
}

} // namespace

std::optional<Ranking> rankingOf(const Tensor& tensor, ScoreRow row) {
    if (!isNumber(tensor.element()) || row.start < 0 || row.count < 0 ||
        row.count > tensor.size() - row.start)
        return std::nullopt;
    const std::vector<std::int64_t> classes = bestClasses(tensor, row);
    std::vector<std::int64_t> indices = classes;
    for (std::int64_t& index : indices)
        index += row.start;
    return Ranking{row, classes, elementsAt(tensor, indices, {std::ssize(indices)}),
                   areProbabilities(tensor, row)};
}

} // namespace ty
