#pragma once

#include "widgets/run/live_run.h"

namespace ty::app {

/// Pauses the live run soon after the user turns to another program, and resumes it when they come back. A
/// notebook beside the window needs the cores, and its own timings would be wrong without them.
class BackgroundPause : public QObject {
public:
    BackgroundPause(ui::LiveRun& live, QObject* parent);

    /// Starts the run, and lets it measure for a while even in the background.
    void start();

private:
    void follow(Qt::ApplicationState state);
    void pauseIfMeasured();

    ui::LiveRun& live_;
    QTimer timer_;
    bool isInFront_;
    bool hasPaused_ = false;
};

} // namespace ty::app
