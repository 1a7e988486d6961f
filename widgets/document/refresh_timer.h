#pragma once

#include "widgets/document/document.h"

#include <QTimer>

namespace ty::ui {

/// Schedules a view's work on the whole graph: at once, or for a large graph after edits have paused.
class RefreshTimer {
public:
    RefreshTimer(const Document& document, std::function<void()> refresh)
        : document_(document), refresh_(std::move(refresh)) {
        timer_.setSingleShot(true);
        timer_.setInterval(debounceMs);
        timer_.callOnTimeout(refresh_);
    }

    void request() {
        timer_.start();
        if (document_.isLarge())
            return;
        timer_.stop();
        refresh_();
    }

    bool isPending() const { return timer_.isActive(); }

private:
    static constexpr int debounceMs = 300;

    const Document& document_;
    std::function<void()> refresh_;
    QTimer timer_;
};

} // namespace ty::ui
