#pragma once

#include "widgets/run/training_run.h"

#include <QWidget>

class QComboBox;

namespace ty::ui {

class BranchTable;
class SeriesPlot;

/// Shows what one Switch did: the load of each port during training, and the classes that took each in the
/// test. It is hidden for a model without Switches.
class RoutingView : public QWidget {
public:
    explicit RoutingView(const TrainingRun& training);

    BranchTable& table() const { return *table_; }

private:
    void offerSwitches();
    void showChosen();

    const TrainingRun& training_;
    std::vector<NodeId> offered_;
    QComboBox* switches_;
    SeriesPlot* loads_;
    BranchTable* table_;
};

} // namespace ty::ui
