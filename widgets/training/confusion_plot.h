#pragma once

#include "widgets/training/sample_grid.h"

namespace ty::ui {

/// The confusion matrix of the latest test, with a row for each true class and a column for each predicted
/// class. If there are many classes, it shows only the most confused ones.
class ConfusionPlot : public SampleGrid {
    Q_OBJECT

public:
    explicit ConfusionPlot(const TrainingRun& training);

private:
    void follow();
};

} // namespace ty::ui
