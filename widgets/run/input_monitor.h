#pragma once

#include <QCoreApplication>
#include <QElapsedTimer>
#include <QEvent>

namespace ty::ui {

/// Detects user input anywhere in the application. Runs that overlap input are slowed by the painting that it
/// causes, so their times are discarded.
class InputMonitor : public QObject {
public:
    InputMonitor() {
        QCoreApplication::instance()->installEventFilter(this);
        sinceInput_.start();
    }

    bool wasActiveWithin(int ms) const { return !sinceInput_.hasExpired(ms); }

    /// Whether there has been input since the latest time slice began.
    bool isDisturbed() const { return isDisturbed_; }
    void setDisturbed(bool isDisturbed) { isDisturbed_ = isDisturbed; }

protected:
    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        if (event->isInputEvent() || event->type() == QEvent::Resize)
            isDisturbed_ = true;
        if (event->isInputEvent())
            sinceInput_.restart();
        return false;
    }

private:
    QElapsedTimer sinceInput_;
    bool isDisturbed_ = false;
};

} // namespace ty::ui
