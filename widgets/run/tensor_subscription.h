#pragma once

#include "widgets/run/live_run.h"

namespace ty::ui {

/// One view's hold on a tensor of the live run, or of a recording. LiveRun::captured() says when to look.
class Lens {
public:
    explicit Lens(LiveRun& live) : live_(live), viewer_(live.tensorRequests().newViewer()) {}
    ~Lens() { release(); }
    Lens(const Lens&) = delete;
    Lens& operator=(const Lens&) = delete;

    void aim(const Subject& subject, const DigestWindow& window = {});

    /// A view that is hidden or empty should cost the worker nothing.
    void release();

    /// The latest of what it is aimed at, perhaps still through an earlier window. Null until there is one.
    const Sight* sight() const;

private:
    LiveRun& live_;
    std::int64_t viewer_;
    std::optional<Subject> subject_;
};

} // namespace ty::ui
