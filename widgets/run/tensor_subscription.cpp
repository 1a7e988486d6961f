#include "widgets/run/tensor_subscription.h"

#include <utility>

namespace ty::ui {

void Lens::aim(const Subject& subject, const DigestWindow& window) {
    subject_ = subject;
    live_.tensorRequests().watch({viewer_, subject, window});
}

void Lens::release() {
    if (std::exchange(subject_, std::nullopt))
        live_.tensorRequests().unwatch(viewer_);
}

const Sight* Lens::sight() const {
    const std::optional<Capture>& capture = live_.store().live().capture;
    if (!capture)
        return nullptr;
    for (const Sight& sight : capture->sights) {
        if (sight.watch.viewer == viewer_ && sight.watch.subject == subject_)
            return &sight;
    }
    return nullptr;
}

} // namespace ty::ui
