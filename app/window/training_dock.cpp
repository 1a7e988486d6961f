#include "app/window/training_dock.h"

#include "widgets/training/training_panel.h"
#include "widgets/training/weights_panel.h"

#include <QTabBar>

namespace ty::app {
TrainingDock::TrainingDock(ui::Document& document, ui::TrainingRun& training)
    : Dock("Training", {{"Training", new ui::TrainingPanel(training)},
                        {"Weights", new ui::WeightsPanel(document, training)}}) {
    connect(findChild<ui::WeightsPanel*>(), &ui::WeightsPanel::doubtsCounted, this, [this](int count) {
        tabs().setTabText(1, count == 0 ? "Weights" : QString("Weights (%1 to settle)").arg(count));
    });
}

} // namespace ty::app
