#pragma once

#include "app/window/background_work.h"
#include "widgets/model/study_run.h"
#include "widgets/panels/dock.h"

namespace ty::app {

/// Comparing, sweeping, advice and quantising, with the dialogs that they need.
class WhatIfDock : public ui::Dock {
public:
    WhatIfDock(ui::Document& document, ui::LiveRun& live, ui::StudyRun& study, BackgroundWork& work);
};

} // namespace ty::app
