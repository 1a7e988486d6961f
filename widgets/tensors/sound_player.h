#pragma once

#include <QObject>
#include <thread>
#include <vector>

namespace ty::ui {

/// Plays sound through the desktop's PulseAudio or PipeWire, on a thread of its own.
class SoundPlayer : public QObject {
    Q_OBJECT

public:
    /// Stops what was playing.
    void play(std::vector<float> samples, std::int64_t rate);
    void stop() { thread_ = {}; }

signals:
    /// The sound is over or was stopped. `problem` is empty unless it could not be played.
    void ended(const QString& problem);

private:
    std::jthread thread_;
};

} // namespace ty::ui
