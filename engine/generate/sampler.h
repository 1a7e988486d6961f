#pragma once

#include "engine/core/random.h"

#include <optional>
#include <span>
#include <vector>

namespace ty {

/// The best token is taken unless one of the first three is set. They apply in this order, as in
/// transformers.
struct Sampling {
    std::optional<double> temperature;
    std::optional<std::int64_t> topK;
    std::optional<double> topP;
    double repetitionPenalty = 1; ///< Above 1, it lowers the score of every token that the text has already.
    std::uint64_t seed = 0;

    bool isGreedy() const { return temperature ? *temperature == 0 : !topK && !topP; }
};

struct TokenChance {
    std::int64_t id = 0;
    double probability = 0;
};

class Sampler {
public:
    explicit Sampler(const Sampling& settings) : settings_(settings), random_(settings.seed) {}

    /// `text` is the prompt and what has been written. Throws Error if the scores are not numbers.
    std::int64_t choose(std::span<const float> logits, std::span<const std::int64_t> text);

private:
    struct Candidate {
        float weight;
        std::int32_t id;
        bool operator<(const Candidate& other) const {
            return weight != other.weight ? weight < other.weight : id > other.id;
        }
    };

    std::span<const float> penalised(std::span<const float> logits, std::span<const std::int64_t> text);
    std::span<const Candidate> likeliest(double& total);

    Sampling settings_;
    Random random_;
    std::vector<float> scores_;
    std::vector<Candidate> candidates_;
};

/// The model's own probabilities, before any setting: that of `chosen`, and then the `count` highest.
std::vector<TokenChance> chancesOf(std::span<const float> logits, std::int64_t chosen, std::int64_t count);

} // namespace ty
