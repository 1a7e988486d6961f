#pragma once

#include "engine/debug/capture.h"
#include "engine/debug/run_progress.h"
#include "engine/debug/unfused_runs.h"

#include <list>

namespace ty {

/// Gets the tensors that views watch, and keeps them so that scrolling needs no run. One unfused run gives
/// all values. A gradient has a plan of its own, so that one that cannot be computed spoils no other.
class TensorWatcher {
public:
    explicit TensorWatcher(UnfusedRuns& runs) : runs_(runs) {}

    /// Fills in the capture's sights, and the thumbnails that it asks for.
    void inspect(Capture& capture, const std::optional<RunProgress>& progress);

    /// One for each watch.
    std::vector<std::optional<Tensor>> fetch(const CaptureRequest& request,
                                             const std::optional<RunProgress>& progress);

private:
    struct Held {
        TensorRef tensorRef;
        bool isCurrent = false;
        std::optional<DigestedTensor> tensor;
        std::string remark;
        std::unique_ptr<Session> session; ///< Where the unfused run cannot give it.
    };

    /// All that a tensor's contents depend on, besides the graph.
    struct Occasion {
        std::int64_t sample = 0;
        Phase phase = Phase::Inference;
        std::uint64_t statisticUpdates = 0;
        std::optional<RunProgress> progress;
        bool operator==(const Occasion&) const = default;
    };

    void update(const CaptureRequest& request, const std::optional<RunProgress>& progress);
    void collectValues(const std::vector<NodeId>& thumbnails);
    void takeWeight(Held& held, const Binding& binding) const;
    void computeApart(Held& held) const;
    Held& heldFor(const TensorRef& tensorRef);

    UnfusedRuns& runs_;
    Occasion occasion_;
    std::list<Held> held_;
    std::map<NodeId, std::optional<Tensor>> thumbnails_;
};

} // namespace ty
