#pragma once

#include "engine/core/aligned_bytes.h"
#include "engine/ir/graph.h"

namespace ty {

/// What runs in the training phase change. It holds copies, so a model's own weights stay as they were.
class TrainingState {
public:
    /// The memory of the copy of a weight, which is made at first use and then stays in place.
    std::byte* statistic(const std::string& name, const Tensor& initial);

    /// Gives the graph's weights the values that their copies have now.
    void applyTo(Graph& graph) const;

    std::uint64_t updates = 0; ///< Grows whenever a statistic changes.
    std::uint64_t draws = 0;   ///< Makes each random seed another.
    bool isFrozen = false;     ///< A run that only looks changes no statistic.

private:
    std::map<std::string, AlignedBytes> statistics_;
};

} // namespace ty
