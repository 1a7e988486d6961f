#include "widgets/run/tensor_subscription.h"

#include <utility>

namespace ty::ui {

void TensorSubscription::subscribe(const TensorRef& tensorRef, const DigestWindow& window) {
    tensorRef_ = tensorRef;
    live_.tensorRequests().watch({viewer_, tensorRef, window});
}

void TensorSubscription::release() {
    if (std::exchange(tensorRef_, std::nullopt))
        live_.tensorRequests().unwatch(viewer_);
}

const WatchResult* TensorSubscription::result() const {
    const std::optional<Capture>& capture = live_.store().live().capture;
    if (!capture)
        return nullptr;
    for (const WatchResult& result : capture->watchResults) {
        if (result.watch.viewer == viewer_ && result.watch.tensorRef == tensorRef_)
            return &result;
    }
    return nullptr;
}

} // namespace ty::ui
