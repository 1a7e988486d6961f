#include "widgets/run/pins.h"

#include <algorithm>

namespace ty::ui {

Pins::Pins(const Document& document) {
    connect(&document, &Document::changed, this, [this, &document](Change change) {
        const auto isGone = [&](const TensorRef& tensorRef) {
            return change == Change::Replaced || !tensorRef.existsIn(document.graph());
        };
        if (std::erase_if(tensorRefs_, isGone) > 0)
            emit changed();
    });
}

bool Pins::contains(const TensorRef& tensorRef) const {
    return std::ranges::count(tensorRefs_, tensorRef) > 0;
}

void Pins::setPinned(const TensorRef& tensorRef, bool pinned) {
    if (contains(tensorRef) == pinned)
        return;
    if (pinned)
        tensorRefs_.push_back(tensorRef);
    else
        std::erase(tensorRefs_, tensorRef);
    emit changed();
}

} // namespace ty::ui
