#pragma once

#include "widgets/canvas/heat_scale.h"

#include <QWidget>

namespace ty::ui {

/// The ramp of a HeatScale, between the figures that its ends stand for.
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
