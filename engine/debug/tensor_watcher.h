#pragma once

#include "engine/debug/capture.h"
#include "engine/debug/run_progress.h"
#include "engine/debug/unfused_runs.h"

#include <list>

namespace ty {

/// Computes the tensors that views watch, and caches them so that scrolling needs no new run. One unfused run
/// gives all forward values. Each gradient has its own plan, so a gradient that fails does not affect others.
class TensorWatcher {
public:
    explicit TensorWatcher(UnfusedRuns& runs) : runs_(runs) {}

    /// Fills in the capture's watch results and the thumbnails that it requests.
    void inspect(Capture& capture, const std::optional<RunProgress>& progress);

    /// Returns the whole tensor of each watch, or nothing where the value is dead or cannot be computed.
    std::vector<std::optional<Tensor>> fetch(const CaptureRequest& request,
                                             const std::optional<RunProgress>& progress);

private:
    struct CachedTensor {
        TensorRef tensorRef;
        bool isCurrent = false;
        std::optional<DigestedTensor> tensor;
        std::string remark;
        std::unique_ptr<Session> session; ///< Used for a tensor that the shared unfused run cannot provide.
    };

    /// Everything that a tensor's contents depend on, besides the graph.
    struct CacheKey {
        std::int64_t sample = 0;
        Phase phase = Phase::Inference;
        std::uint64_t statisticUpdates = 0;
        std::optional<RunProgress> progress;
        bool operator==(const CacheKey&) const = default;
    };

    void update(const CaptureRequest& request, const std::optional<RunProgress>& progress);
    void collectValues(const std::vector<NodeId>& thumbnails);
    void takeWeight(CachedTensor& cached, const Binding& binding) const;
    void computeSeparately(CachedTensor& cached) const;
    CachedTensor& cacheEntryFor(const TensorRef& tensorRef);

    UnfusedRuns& runs_;
    CacheKey cacheKey_;
    std::list<CachedTensor> cache_;
    std::map<NodeId, std::optional<Tensor>> thumbnails_;
};

} // namespace ty
