#pragma once

#include "widgets/run/live_run.h"

#include <QStatusBar>

class QLabel;

namespace ty::app {

/// Says how the live run is going, and what it assumed.
class StatusLine : public QStatusBar {
public:
    explicit StatusLine(const ui::LiveRun& live);

    /// A report of other work, beside the run's state. Empty text removes it.
    void showAside(const QString& text);

private:
    void refresh();
    std::string stateText() const;

    const ui::LiveRun& live_;
    QLabel* light_;
    std::pair<QColor, qreal> shownLight_;
    QLabel* state_;
    QLabel* aside_;
    QLabel* sample_;
    QLabel* assumptions_;
};

} // namespace ty::app
