#pragma once

#include "widgets/run/live_run.h"

#include <QFrame>

class QLabel;
class QToolButton;

namespace ty::ui {

/// Says where a stepped run stands and why, and has the ways on. It is hidden at other times.
class PauseBar : public QFrame {
public:
    explicit PauseBar(LiveRun& live);

private:
    void refresh();

    LiveRun& live_;
    QLabel* place_;
    QLabel* cause_;
    QToolButton* back_ = nullptr;
};

} // namespace ty::ui
