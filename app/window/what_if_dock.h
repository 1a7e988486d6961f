#pragma once

#include "app/files/background_work.h"
#include "widgets/common/dock.h"
#include "widgets/run/study_run.h"

namespace ty::app {

/// Comparing, sweeping, advice, quantising and shrinking, with the dialogs that they need.
class WhatIfDock : public ui::Dock {
public:
    WhatIfDock(ui::Document& document, ui::LiveRun& live, ui::StudyRun& study, BackgroundWork& work);
};

} // namespace ty::app
