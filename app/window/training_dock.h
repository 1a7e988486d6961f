#pragma once

#include "widgets/model/training_run.h"
#include "widgets/panels/dock.h"

namespace ty::app {

/// The training panel, with the dialogs that choose its data.
class TrainingDock : public ui::Dock {
public:
    TrainingDock(ui::Document& document, ui::TrainingRun& training);
};

} // namespace ty::app
