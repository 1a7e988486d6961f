#pragma once

#include "engine/core/progress.h"
#include "widgets/run/live_run.h"

namespace ty::app {

/// Reads and writes files on another thread. Meanwhile the window paints but takes no edits, and shows
/// progress if the job takes more than a moment. A job must touch nothing of the window's.
class BackgroundWork {
public:
    BackgroundWork(QWidget& window, ui::LiveRun& live) : window_(window), live_(live) {}

    /// read() and write() return whether the job succeeded. If the job throws, a dialog shows `failure` and
    /// the exception's message.
    bool read(const QString& title, const QString& failure, const std::function<void(const Progress&)>& job);

    /// Unlike read(), a write cannot be cancelled.
    bool write(const QString& title, const QString& failure, const std::function<void()>& job);

    QWidget& window() const { return window_; }

private:
    bool run(const QString& title, const QString& failure, bool mayCancel,
             const std::function<void(const Progress&)>& job);

    QWidget& window_;
    ui::LiveRun& live_;
};

} // namespace ty::app
