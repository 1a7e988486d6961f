#pragma once

#include "widgets/common/dock.h"
#include "widgets/run/training_run.h"

namespace ty::app {

/// The training panel, with the dialogs that choose its data.
class TrainingDock : public ui::Dock {
public:
    TrainingDock(ui::Document& document, ui::TrainingRun& training);
};

} // namespace ty::app
