#include "app/window/training_dock.h"

#include "app/files/dialogs.h"
#include "widgets/training/training_panel.h"
#include "widgets/training/weights_panel.h"

#include <QTabBar>

namespace ty::app {
TrainingDock::TrainingDock(ui::Document& document, ui::TrainingRun& training)
    : Dock("Training", {{"Training", new ui::TrainingPanel(training, samplePath())},
                        {"Weights", new ui::WeightsPanel(document, training)}}) {
    auto* panel = findChild<ui::TrainingPanel*>();
    connect(findChild<ui::WeightsPanel*>(), &ui::WeightsPanel::doubtsCounted, this, [this](int count) {
        tabs().setTabText(1, count == 0 ? "Weights" : QString("Weights (%1 to settle)").arg(count));
    });
    connect(panel, &ui::TrainingPanel::dataWanted, this, [this, panel](bool isFolder) {
        if (const QString path = chooseDataSet(*window(), "Train on", isFolder); !path.isEmpty())
            panel->setData(path);
    });
}

} // namespace ty::app
