#pragma once

#include "widgets/run/live_run.h"

namespace ty::ui {

/// One view's subscription to a tensor of the live run, or of a recording. ResultStore::captured() signals
/// that result() may have changed.
class TensorSubscription {
public:
    explicit TensorSubscription(LiveRun& live) : live_(live), viewer_(live.tensorRequests().newViewer()) {}
    ~TensorSubscription() { release(); }
    TensorSubscription(const TensorSubscription&) = delete;
    TensorSubscription& operator=(const TensorSubscription&) = delete;

    void subscribe(const TensorRef& tensorRef, const DigestWindow& window = {});

    /// Unsubscribes. A hidden or empty view calls this so that it costs the worker nothing.
    void release();

    /// The latest result for the subscribed tensor, possibly still for an earlier DigestWindow. Null until
    /// one arrives.
    const WatchResult* result() const;

private:
    LiveRun& live_;
    std::int64_t viewer_;
    std::optional<TensorRef> tensorRef_;
};

} // namespace ty::ui
