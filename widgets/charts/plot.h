#pragma once

#include <QWidget>
#include <optional>

namespace ty::ui {

/// The base class for painted charts. It shows an immediate tooltip for the data under the pointer, and a
/// hint while the chart is empty.
class Plot : public QWidget {
public:
    Plot();

    void setHint(const QString& hint);

    /// The tooltip for a point, in plain text. Empty where there is no data.
    virtual QString readingAt(QPointF point) const = 0;

protected:
    virtual bool isEmpty() const = 0;

    /// Called only while isEmpty() is false.
    virtual void paint(QPainter& painter) const = 0;

    /// The mouse position. Empty while the mouse is outside the widget.
    const std::optional<QPointF>& pointer() const { return pointer_; }

    /// Repaints, and updates the tooltip if one is showing.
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
