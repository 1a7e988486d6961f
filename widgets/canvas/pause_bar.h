#pragma once

#include "widgets/run/live_run.h"

#include <QFrame>

class QLabel;
class QToolButton;

namespace ty::ui {

/// Shows where a run is paused and why, with buttons to step and continue. It is hidden unless stepping.
class PauseBar : public QFrame {
public:
    explicit PauseBar(LiveRun& live);

private:
    void refresh();

    LiveRun& live_;
    QLabel* position_;
    QLabel* cause_;
    QToolButton* back_ = nullptr;
};

} // namespace ty::ui
