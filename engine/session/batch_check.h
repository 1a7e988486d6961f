#pragma once

#include "engine/runtime/program.h"

namespace ty {

struct BatchChange {
    std::int64_t from = 0;
    std::int64_t to = 0;
    std::set<NodeId> inputs; ///< The Inputs whose first axis changes.
};

/// Checks that a model gives the same answers after its batch size changes. It holds a few samples, with
/// their outputs at the original batch size.
class BatchCheck {
public:
    /// `reshaped` has the new shapes on its Inputs, and `batch` has values for them, or is empty. Returns
    /// nothing if `original` cannot run, or if its output for one sample already depends on the rest of the
    /// batch.
    static std::optional<BatchCheck> of(const Graph& original, const Graph& reshaped,
                                        const BatchChange& change, const InputValues& batch);

    /// Describes how the resized model's outputs differ. The text is empty if they agree, and the result is
    /// nullopt if the model cannot run.
    std::optional<std::string> mismatchOf(const Graph& resized) const;

private:
    using Outputs = std::vector<std::pair<std::string, Tensor>>;

    /// Runs once for each of `firsts`, on a batch that cycles through the samples starting at that index.
    std::vector<Outputs> run(const Graph& graph, std::int64_t batch,
                             const std::vector<std::int64_t>& firsts) const;
    bool agrees(std::size_t output, const Tensor& values, std::int64_t batch) const;

    BatchChange change_;
    InputValues values_;
    std::int64_t samples_ = 0;
    double tolerance_ = 0; ///< A fraction of the largest difference between the samples' outputs.
    std::vector<Outputs>
        answers_; ///< The outputs at the old batch size. Run i has sample i in its first row.
};

} // namespace ty
