#pragma once

#include "widgets/training/sample_grid.h"

namespace ty::ui {

/// Counts the latest test's classes by the port that they took at one Switch. Its last rows have each port's
/// share and accuracy.
class BranchTable : public SampleGrid {
    Q_OBJECT

public:
    explicit BranchTable(const TrainingRun& training);

    /// The table hides itself if the test has no classes for this Switch.
    void showSwitch(const Node* node);

private:
    /// With many classes, those that the ports share least evenly.
    static std::vector<std::int64_t> classesToShow(const std::vector<BranchClasses>& branches);
};

} // namespace ty::ui
