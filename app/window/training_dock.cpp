#include "app/window/training_dock.h"

#include "app/window/dialogs.h"
#include "widgets/training/training_panel.h"

#include <QApplication>
#include <QDir>
#include <QFileDialog>

namespace ty::app {
namespace {

QString samplePath() {
    return QDir::cleanPath(QApplication::applicationDirPath() + "/" TENSORYARD_EXAMPLES_FROM_PROGRAM
                                                                "/fashion-sample");
}

} // namespace

TrainingDock::TrainingDock(ui::TrainingRun& training)
    : Dock("Training", {{"Training", new ui::TrainingPanel(training, samplePath())}}) {
    auto* panel = findChild<ui::TrainingPanel*>();
    connect(panel, &ui::TrainingPanel::dataWanted, this, [this, panel](bool isFolder) {
        const QString path =
            isFolder ? QFileDialog::getExistingDirectory(window(), "Train on a folder", lastFolder())
                     : chooseFileToOpen(*window(), "Train on a file",
                                        {"Tables and arrays (*.csv *.tsv *.npy *.npz *.safetensors)"});
        if (!path.isEmpty())
            panel->setData(path);
    });
}

} // namespace ty::app
