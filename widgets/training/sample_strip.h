#pragma once

#include "widgets/charts/plot.h"
#include "widgets/run/training_run.h"

namespace ty::ui {

/// Shows as many data samples as fit in a row. A sample without a picture shows its location in the data set.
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
