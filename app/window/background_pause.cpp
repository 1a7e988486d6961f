#include "app/window/background_pause.h"

#include <QGuiApplication>

namespace ty::app {

BackgroundPause::BackgroundPause(ui::LiveRun& live, QObject* parent)
    : QObject(parent), live_(live), isInFront_(QGuiApplication::applicationState() == Qt::ApplicationActive) {
    timer_.setInterval(2000);
    timer_.callOnTimeout(this, &BackgroundPause::pauseIfMeasured);
    connect(qGuiApp, &QGuiApplication::applicationStateChanged, this, &BackgroundPause::follow);
}

void BackgroundPause::start() {
    hasPaused_ = false;
    live_.setRunning(!live_.showsRecording());
    timer_.start();
}

void BackgroundPause::follow(Qt::ApplicationState state) {
    isInFront_ = state == Qt::ApplicationActive;
    timer_.start();
    if (isInFront_ && std::exchange(hasPaused_, false))
        live_.setRunning(true);
}

void BackgroundPause::pauseIfMeasured() {
    if (isInFront_ || !live_.isRunning()) {
        timer_.stop();
    } else if (live_.store().live().profile.latency.count > 0) {
        live_.setRunning(false);
        hasPaused_ = !live_.isRunning();
    }
}

} // namespace ty::app
