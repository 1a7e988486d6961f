#include "widgets/run/pins.h"

#include <algorithm>

namespace ty::ui {

Pins::Pins(const Document& document) {
    connect(&document, &Document::changed, this, [this, &document](Change change) {
        const auto isGone = [&](const Subject& subject) {
            return change == Change::Replaced || !subject.existsIn(document.graph());
        };
        if (std::erase_if(subjects_, isGone) > 0)
            emit changed();
    });
}

bool Pins::contains(const Subject& subject) const { return std::ranges::count(subjects_, subject) > 0; }

void Pins::setPinned(const Subject& subject, bool pinned) {
    if (contains(subject) == pinned)
        return;
    if (pinned)
        subjects_.push_back(subject);
    else
        std::erase(subjects_, subject);
    emit changed();
}

} // namespace ty::ui
