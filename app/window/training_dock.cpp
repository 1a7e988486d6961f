#include "app/window/training_dock.h"

#include "app/window/dialogs.h"
#include "widgets/training/training_panel.h"

namespace ty::app {
TrainingDock::TrainingDock(ui::TrainingRun& training)
    : Dock("Training", {{"Training", new ui::TrainingPanel(training, samplePath())}}) {
    auto* panel = findChild<ui::TrainingPanel*>();
    connect(panel, &ui::TrainingPanel::dataWanted, this, [this, panel](bool isFolder) {
        if (const QString path = chooseDataSet(*window(), "Train on", isFolder); !path.isEmpty())
            panel->setData(path);
    });
}

} // namespace ty::app
