#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ty::kernels {

/// They apply in the order of transformers: the penalty, the temperature, top-k and top-p.
struct Sampling {
    float temperature = 0; ///< Zero takes the best token.
    std::int64_t topK = 0; ///< Zero for all.
    float topP = 1;
    float repetitionPenalty = 1;
};

/// Chooses the next token from a language model's scores.
class Sampler {
public:
    explicit Sampler(const Sampling& settings) : settings_(settings) {}

    /// `text` is the prompt and what has been written, and `draw` is uniform in [0, 1). Throws Error if the
    /// scores are not numbers.
    std::int64_t choose(std::span<const float> logits, std::span<const std::int64_t> text, double draw);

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
    std::vector<float> scores_;
    std::vector<Candidate> candidates_;
};

struct TokenChance {
    std::int64_t id = 0;
    double probability = 0;
};

/// The model's own probabilities, before any setting: that of `chosen`, and then the `count` highest.
std::vector<TokenChance> chancesOf(std::span<const float> logits, std::int64_t chosen, std::int64_t count);

} // namespace ty::kernels
