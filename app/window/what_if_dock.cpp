#include "app/window/what_if_dock.h"

#include "app/files/dialogs.h"
#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "widgets/study/advice_panel.h"
#include "widgets/study/compare_panel.h"
#include "widgets/study/quantise_panel.h"
#include "widgets/study/shrink_panel.h"
#include "widgets/study/survey_panel.h"
#include "widgets/study/sweep_panel.h"

#include <QFileInfo>

namespace ty::app {

WhatIfDock::WhatIfDock(ui::Document& document, ui::LiveRun& live, ui::StudyRun& study, BackgroundWork& work)
    : Dock("What if", {{"Compare", new ui::ComparePanel(document, live, study)},
                       {"Sweep", new ui::SweepPanel(document, live, study)},
                       {"Advice", new ui::AdvicePanel(document, live, study)},
                       {"Quantise", new ui::QuantisePanel(document, live, study)},
                       {"What can go", new ui::SurveyPanel(document, live, study)},
                       {"Shrink", new ui::ShrinkPanel(document, live, study)}}) {
    auto* compare = findChild<ui::ComparePanel*>();
    connect(compare, &ui::ComparePanel::fileWanted, this, [this, compare, &work] {
        const QString path =
            chooseFileToOpen(*window(), "Choose the baseline", {"Models (*.tyard *.onnx *.gguf)"});
        Graph graph;
        const auto load = [&](const Progress& progress) {
            graph = loadModel(toPath(path), builtinOperators(), progress).graph;
        };
        if (!path.isEmpty() && work.read("Opening the baseline", "The baseline could not be opened", load))
            compare->setBaseline(std::move(graph), QFileInfo(path).fileName());
    });
    auto* sweep = findChild<ui::SweepPanel*>();
    connect(sweep, &ui::SweepPanel::exportWanted, this, [this, &work](const QString& csv) {
        if (const QString path =
                chooseFileToSave(*window(), "Export the sweep", {"CSV table (*.csv)"}, "sweep");
            !path.isEmpty())
            work.write("Exporting the sweep", "The sweep could not be exported",
                       [&] { replaceFile(toPath(path), {csv.toStdString()}); });
    });
}

} // namespace ty::app
