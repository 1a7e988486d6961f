#pragma once

#include "widgets/run/live_run.h"

namespace ty::ui {

/// One view's hold on a tensor of the live run, or of a recording. LiveRun::captured() says when to look.
class TensorSubscription {
public:
    explicit TensorSubscription(LiveRun& live) : live_(live), viewer_(live.tensorRequests().newViewer()) {}
    ~TensorSubscription() { release(); }
    TensorSubscription(const TensorSubscription&) = delete;
    TensorSubscription& operator=(const TensorSubscription&) = delete;

    void subscribe(const TensorRef& tensorRef, const DigestWindow& window = {});

    /// A view that is hidden or empty should cost the worker nothing.
    void release();

    /// The latest of what it is aimed at, perhaps still through an earlier window. Null until there is one.
    const WatchResult* result() const;

private:
    LiveRun& live_;
    std::int64_t viewer_;
    std::optional<TensorRef> tensorRef_;
};

} // namespace ty::ui
