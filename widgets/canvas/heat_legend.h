#pragma once

#include "widgets/canvas/heat_scale.h"

#include <QWidget>

namespace ty::ui {

/// Shows a HeatScale's colour ramp, labelled with the values at its two ends.
class HeatLegend : public QWidget {
public:
    HeatLegend();

    void present(const HeatScale& scale);
    QSize sizeHint() const override { return {176, 22}; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QString cold_;
    QString hot_;
};

} // namespace ty::ui
