#pragma once

#include "engine/runtime/plan.h"

namespace ty {

struct BatchChange {
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::set<NodeId> inputs; ///< Those whose first axis changes.
};

/// A few samples with the answers that a model gives them at the batch that it was made for.
class BatchCheck {
public:
    /// `reshaped` has the new shapes on its Inputs, and `batch` values for them, if any are at hand. Empty if
    /// `original` cannot run, or a sample's answer depends on its neighbours there too.
    static std::optional<BatchCheck> of(const Graph& original, const Graph& reshaped,
                                        const BatchChange& change, const InputValues& batch);

    /// How a model at the new batch answers otherwise: empty text if it does not, and none if it cannot run.
    std::optional<std::string> faultOf(const Graph& resized) const;

private:
    using Outputs = std::vector<std::pair<std::string, Tensor>>;

    /// Once for each of `firsts`, on a batch that goes round the samples from that one on.
    std::vector<Outputs> run(const Graph& graph, std::int64_t batch,
                             const std::vector<std::int64_t>& firsts) const;
    bool agrees(std::size_t output, const Tensor& values, std::int64_t batch) const;

    BatchChange change_;
    InputValues values_;
    std::int64_t samples_ = 0;
    double tolerance_ = 0; ///< As a share of how far the samples' answers are apart.
    std::vector<Outputs>
        answers_; ///< Of runs at the old batch, each of which starts with one of the samples.
};

} // namespace ty
