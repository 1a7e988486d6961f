#pragma once

#include "engine/debug/capture.h"

#include <QObject>
#include <deque>

namespace ty::ui {

/// The tensors that the views want to see. The live run passes these requests on to its worker.
class TensorRequests : public QObject {
    Q_OBJECT

public:
    /// Returns a unique id for a TensorSubscription.
    std::int64_t newViewer() { return ++viewerCount_; }
    void watch(const Watch& watch);
    void unwatch(std::int64_t viewer);
    const std::vector<Watch>& watches() const { return watches_; }

    /// The nodes whose results the canvas shows as small pictures.
    void wantThumbnails(std::vector<NodeId> nodes);
    const std::vector<NodeId>& thumbnails() const { return thumbnails_; }

    /// Receives a tensor for each TensorRef. An entry is empty if the value was dead, or the model changed
    /// first.
    using Fetched = std::function<void(const std::vector<std::optional<Tensor>>&)>;

    /// Asks for whole tensors of the sample that is shown. `done` is called once, later.
    void fetch(const std::vector<TensorRef>& tensorRefs, Fetched done);

    /// The tensors that the oldest unanswered fetch asks for. Null if there is none.
    const std::vector<TensorRef>* nextFetch() const {
        return fetches_.empty() ? nullptr : &fetches_.front().tensorRefs;
    }
    void answerFetch(const std::vector<std::optional<Tensor>>& tensors);
    /// Answers every open fetch with empty tensors, once control returns to the event loop.
    void abandonFetches();

signals:
    void changed();

private:
    struct Fetch {
        std::vector<TensorRef> tensorRefs;
        Fetched done;
    };

    std::int64_t viewerCount_ = 0;
    std::vector<Watch> watches_;
    std::vector<NodeId> thumbnails_;
    std::deque<Fetch> fetches_;
};

} // namespace ty::ui
