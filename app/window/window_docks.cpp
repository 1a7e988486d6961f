// The part of MainWindow that makes, connects and arranges its docks.

#include "app/window/main_window.h"
#include "app/window/training_dock.h"
#include "app/window/what_if_dock.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/canvas/graph_area.h"
#include "widgets/panels/inspector.h"
#include "widgets/panels/outline_panel.h"
#include "widgets/panels/palette.h"
#include "widgets/panels/problems_panel.h"
#include "widgets/profile/profile_dock.h"
#include "widgets/profile/timeline_panel.h"
#include "widgets/study/advice_panel.h"
#include "widgets/study/compare_panel.h"
#include "widgets/study/quantise_panel.h"
#include "widgets/tensors/tensor_docks.h"
#include "widgets/training/training_panel.h"

#include <QActionGroup>
#include <QTabBar>

namespace ty::app {
namespace {

constexpr int problemsTab = 1;
constexpr int timelineHeight = 116;

} // namespace

void MainWindow::createDocks() {
    auto* profile = new ui::ProfileDock(document_, live_);
    auto* tensor = new ui::TensorDock(document_, live_);
    auto* pinned = new ui::PinnedDock(document_, live_);
    auto* timeline = new ui::TimelinePanel(document_, live_);
    auto* problems = new ui::ProblemsPanel(document_, live_);
    auto* inspector = new ui::Inspector(document_, live_);
    auto* outline = new ui::OutlinePanel(document_);
    paletteDock_ = new ui::Dock("Layers", {{"Layers", palette_}, {"Outline", outline}});
    inspectorDock_ = new ui::Dock("Inspector", {{"Inspector", inspector}});
    profileDock_ = profile;
    tensorDock_ = tensor;
    pinnedDock_ = pinned;
    problemsDock_ = new ui::Dock("Timeline and problems", {{"Timeline", timeline}, {"Problems", problems}});

    // Dialogs are opened after the signal has returned, because its sender may be deleted while they are
    // open.
    connect(inspector, &ui::Inspector::dataWanted, this, [this](NodeId input, bool isFolder) {
        QTimer::singleShot(0, this, [=, this] { data_.chooseForInput(input, isFolder); });
    });
    connect(profile, &ui::ProfileDock::dataWanted, this, [this](bool isFolder) {
        QTimer::singleShot(0, this, [=, this] { dataSets_.choose(isFolder); });
    });
    connect(tensor, &ui::TensorDock::saveRequested, this, [this](const QString& name, const Tensor& whole) {
        QTimer::singleShot(0, this, [=, this] { data_.saveTensor(name, whole); });
    });
    connect(tensor, &ui::TensorDock::refused, &document_, &ui::Document::refused, Qt::QueuedConnection);
    connect(profile, &ui::ProfileDock::nodesChosen, this, &MainWindow::goToNodes);
    connect(profile, &ui::ProfileDock::momentChosen, timeline, [this, timeline](qint64 serial) {
        problemsDock_->show();
        problemsDock_->tabs().setCurrentIndex(0);
        timeline->showMoment(serial);
    });
    connect(outline, &ui::OutlinePanel::nodesChosen, this, &MainWindow::goToNodes);
    connect(timeline, &ui::TimelinePanel::nodesChosen, this, &MainWindow::goToNodes);
    connect(pinned, &ui::PinnedDock::nodesChosen, this, &MainWindow::goToNodes);
    connect(problems, &ui::ProblemsPanel::nodeChosen, this, [this](NodeId id) { goToNodes({id}); });
    connect(&live_, &ui::LiveRun::paused, this, [this](NodeId id) { goToNodes({id}); });
    connect(&live_.pins(), &ui::Pins::changed, this, [this] {
        const bool appears = pinnedDock_->isHidden() && !live_.pins().all().empty();
        pinnedDock_->setVisible(!live_.pins().all().empty());
        if (appears)
            resizeDocks({pinnedDock_, problemsDock_}, {height() * 27 / 100, timelineHeight}, Qt::Vertical);
    });
    connect(problems, &ui::ProblemsPanel::countChanged, this, [this, hadAny = false](int count) mutable {
        problemsDock_->tabs().setTabText(problemsTab,
                                         count == 0 ? "Problems" : QString("Problems (%1)").arg(count));
        // Switches to Problems when the first problem appears, and back to Timeline when the last is gone.
        if (std::exchange(hadAny, count > 0) != (count > 0))
            problemsDock_->tabs().setCurrentIndex(count > 0 ? problemsTab : 0);
    });
}

/// Makes a checkable action that shows `dock` in place of the Profile and Tensor docks.
QAction* MainWindow::makeDockToggle(const QString& text, Qt::Key key, ui::Dock* dock) {
    auto* action = new QAction(text, dockToggles_);
    action->setCheckable(true);
    action->setShortcut(key);
    action->setToolTip("Shows its panel in place of the profile (" + action->shortcut().toString() + ")");
    connect(action, &QAction::toggled, this, [this, dock](bool shows) {
        int column = 0;
        for (const ui::Dock* each : {profileDock_, trainingDock_, whatIfDock_})
            column = std::max(column, each->isHidden() ? 0 : each->width());
        const bool showsProfile = !showsTraining_->isChecked() && !showsWhatIf_->isChecked();
        // Docks are hidden before others are shown, or the window would grow to hold both for a moment.
        const std::array<std::pair<ui::Dock*, bool>, 4> wanted{
            {{profileDock_, showsProfile},
             {tensorDock_, showsProfile},
             {trainingDock_, shows && dock == trainingDock_},
             {whatIfDock_, shows && dock == whatIfDock_}}};
        for (const bool isShown : {false, true}) {
            for (const auto& [each, isWanted] : wanted) {
                if (isWanted == isShown && (each == dock || shows || showsProfile))
                    each->setVisible(isShown);
            }
        }
        if ((shows || showsProfile) && column > 0)
            resizeDocks({shows ? dock : profileDock_}, {column}, Qt::Horizontal);
    });
    return action;
}

void MainWindow::createWhatIfDock() {
    whatIfDock_ = new WhatIfDock(document_, live_, study_, work_);
    showsWhatIf_ = makeDockToggle("&What if", Qt::Key_F3, whatIfDock_);
    auto* compare = whatIfDock_->findChild<ui::ComparePanel*>();
    connect(compare, &ui::ComparePanel::nodesChosen, this, &MainWindow::goToNodes);
    auto* quantise = whatIfDock_->findChild<ui::QuantisePanel*>();
    connect(whatIfDock_->findChild<ui::AdvicePanel*>(), &ui::AdvicePanel::nodesChosen, this,
            &MainWindow::goToNodes);
    connect(quantise, &ui::QuantisePanel::nodesChosen, this, &MainWindow::goToNodes);

    connect(quantise, &ui::QuantisePanel::samplesChosen, &dataSets_, &DataSetFiles::runSamples);
    connect(quantise, &ui::QuantisePanel::exportWanted, &files_, &DocumentFiles::exportQuantised);
    connect(quantise, &ui::QuantisePanel::openingWanted, &files_, &DocumentFiles::openQuantised);
}

void MainWindow::createTrainingDock() {
    trainingDock_ = new TrainingDock(document_, training_);
    showsTraining_ = makeDockToggle("&Train", Qt::Key_F4, trainingDock_);
    connect(trainingDock_->findChild<ui::TrainingPanel*>(), &ui::TrainingPanel::profileWanted, showsTraining_,
            &QAction::toggle);
    connect(trainingDock_->findChild<ui::TrainingPanel*>(), &ui::TrainingPanel::samplesChosen, &dataSets_,
            &DataSetFiles::runSamples);
    connect(&training_, &ui::TrainingRun::blamed, this, [this](NodeId id) { goToNodes({id}); });
}

void MainWindow::arrangeDocks() {
    setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    const auto place = [this](ui::Dock* dock, Qt::DockWidgetArea area) {
        dock->setFloating(false);
        addDockWidget(area, dock);
        dock->show();
    };
    showsTraining_->setChecked(false);
    showsWhatIf_->setChecked(false);
    place(paletteDock_, Qt::LeftDockWidgetArea);
    place(inspectorDock_, Qt::LeftDockWidgetArea);
    place(profileDock_, Qt::RightDockWidgetArea);
    place(tensorDock_, Qt::RightDockWidgetArea);
    for (ui::Dock* spare : {trainingDock_, whatIfDock_}) {
        addDockWidget(Qt::RightDockWidgetArea, spare);
        spare->hide();
    }
    place(pinnedDock_, Qt::BottomDockWidgetArea);
    place(problemsDock_, Qt::BottomDockWidgetArea);
    splitDockWidget(pinnedDock_, problemsDock_, Qt::Vertical);
    pinnedDock_->setVisible(!live_.pins().all().empty());
    resizeDocks({paletteDock_, profileDock_},
                {width() < 1500 ? 228 : 250, width() * (width() < 1500 ? 32 : 35) / 100}, Qt::Horizontal);
    const int column = height() - 100;
    resizeDocks({paletteDock_, inspectorDock_, profileDock_, tensorDock_, problemsDock_},
                {column * 53 / 100, column * 47 / 100, column * 49 / 100, column * 51 / 100, timelineHeight},
                Qt::Vertical);
}

} // namespace ty::app
