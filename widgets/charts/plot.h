#pragma once

#include <QWidget>
#include <optional>

namespace ty::ui {

/// A painted chart. It reads out what is under the pointer at once, and shows a hint while it is empty.
class Plot : public QWidget {
public:
    Plot();

    void setHint(const QString& hint);

    /// In plain text. Empty where there is nothing.
    virtual QString readingAt(QPointF point) const = 0;

protected:
    virtual bool isEmpty() const = 0;

    /// Called only while it is not empty.
    virtual void paint(QPainter& painter) const = 0;

    /// Empty while it is elsewhere.
    const std::optional<QPointF>& pointer() const { return pointer_; }

    /// Paints again, and keeps a reading that is on show true.
    void redraw();

    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    void showReading();

    QString hint_;
    std::optional<QPointF> pointer_;
};

} // namespace ty::ui
