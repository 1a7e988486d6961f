#pragma once

#include <QWidget>

namespace ty::ui {

/// Shows the canvas's colour ramp, labelled with the values at its two ends.
class HeatLegend : public QWidget {
public:
    HeatLegend();

    void present(const QString& cold, const QString& hot);
    QSize sizeHint() const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString cold_;
    QString hot_;
};

} // namespace ty::ui
