#include "widgets/run/tensor_requests.h"

#include <algorithm>

namespace ty::ui {

void TensorRequests::watch(const Watch& watch) {
    if (const auto own = std::ranges::find(watches_, watch.viewer, &Watch::viewer); own != watches_.end())
        *own = watch;
    else
        watches_.push_back(watch);
    emit changed();
}

void TensorRequests::unwatch(std::int64_t viewer) {
    std::erase_if(watches_, [viewer](const Watch& watch) { return watch.viewer == viewer; });
    emit changed();
}

void TensorRequests::wantThumbnails(std::vector<NodeId> nodes) {
    thumbnails_ = std::move(nodes);
    emit changed();
}

void TensorRequests::fetch(const std::vector<TensorRef>& tensorRefs, Fetched done) {
    fetches_.push_back({tensorRefs, std::move(done)});
    emit changed();
}

void TensorRequests::answerFetch(const std::vector<std::optional<Tensor>>& tensors) {
    const Fetched done = std::move(fetches_.front().done);
    fetches_.pop_front();
    done(tensors);
}

void TensorRequests::abandonFetches() {
    QMetaObject::invokeMethod(
        this,
        [unanswered = std::exchange(fetches_, {})] {
            for (const Fetch& fetch : unanswered)
                fetch.done(std::vector<std::optional<Tensor>>(fetch.tensorRefs.size()));
        },
        Qt::QueuedConnection);
}

} // namespace ty::ui
