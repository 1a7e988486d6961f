#pragma once

#include "engine/data/batches.h"

#include <numeric>
#include <utility>

namespace ty {

/// One pass over some samples, as BatchMaker::group() divides it. Samples of one shape stay in their list,
/// since a large text has so many that each copy counts.
class BatchOrder {
public:
    BatchOrder(const BatchMaker& batches, std::vector<std::int64_t> samples, std::int64_t batch)
        : batch_(batch) {
        if (batches.hasOneShape())
            alike_ = std::move(samples);
        else
            mixed_ = batches.group(samples, batch);
    }

    /// group() opens a batch of each shape early, so a short training would meet rare shapes too often.
    void shuffleMixedBatches(std::string_view seed) {
        std::vector<std::int64_t> places(mixed_.size());
        std::iota(places.begin(), places.end(), 0);
        SampleGroups batches = std::exchange(mixed_, {});
        for (const std::int64_t place : shuffled(std::move(places), seed))
            mixed_.push_back(std::move(batches[place]));
    }

    std::int64_t size() const { return std::ssize(mixed_) + (std::ssize(alike_) + batch_ - 1) / batch_; }

    std::span<const std::int64_t> operator[](std::int64_t index) const {
        if (alike_.empty())
            return mixed_[index];
        return std::span(alike_).subspan(index * batch_,
                                         std::min(batch_, std::ssize(alike_) - index * batch_));
    }

private:
    std::int64_t batch_;
    std::vector<std::int64_t> alike_;
    SampleGroups mixed_;
};

} // namespace ty
