#pragma once

#include "widgets/charts/plot.h"
#include "widgets/run/training_run.h"

namespace ty::ui {

/// As many of the run's sample cards as fit in a row: their pictures, or else where they are.
class SampleStrip : public Plot {
public:
    explicit SampleStrip(const TrainingRun& training);
    QString readingAt(QPointF point) const override;

protected:
    bool isEmpty() const override { return training_.store().training().cards.empty(); }
    void paint(QPainter& painter) const override;

private:
    const TrainingRun& training_;
};

} // namespace ty::ui
