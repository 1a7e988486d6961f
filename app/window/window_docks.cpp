// The part of MainWindow that makes, connects and arranges its docks.

#include "app/files/dialogs.h"
#include "app/files/file_drops.h"
#include "app/window/main_window.h"
#include "app/window/training_dock.h"
#include "app/window/what_if_dock.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/canvas/graph_area.h"
#include "widgets/experiments/runs_panel.h"
#include "widgets/experiments/search_panel.h"
#include "widgets/generate/generate_panel.h"
#include "widgets/generate/token_details.h"
#include "widgets/panels/inspector.h"
#include "widgets/panels/outline_panel.h"
#include "widgets/panels/palette.h"
#include "widgets/panels/problems_panel.h"
#include "widgets/panels/settings_panel.h"
#include "widgets/profile/profile_dock.h"
#include "widgets/profile/timeline_panel.h"
#include "widgets/study/advice_panel.h"
#include "widgets/study/candidate_preview.h"
#include "widgets/study/compare_panel.h"
#include "widgets/study/quantise_panel.h"
#include "widgets/study/shrink_panel.h"
#include "widgets/study/survey_panel.h"
#include "widgets/tensors/tensor_docks.h"
#include "widgets/training/training_panel.h"

#include <QScreen>
#include <QStackedWidget>
#include <QTabBar>

namespace ty::app {
namespace {

constexpr int problemsTab = 1;
constexpr int timelineHeight = 126;

} // namespace

void MainWindow::createDocks() {
    auto* profile = new ui::ProfileDock(document_, live_);
    auto* tensor = new ui::TensorDock(document_, live_);
    auto* pinned = new ui::PinnedDock(document_, live_);
    auto* timeline = new ui::TimelinePanel(document_, live_);
    auto* problems = new ui::ProblemsPanel(document_, live_);
    auto* inspector = new ui::Inspector(document_, live_);
    auto* outline = new ui::OutlinePanel(document_);
    paletteDock_ = new ui::Dock(
        "Layers",
        {{"Layers", palette_}, {"Outline", outline}, {"Settings", new ui::SettingsPanel(document_)}});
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

void MainWindow::createWorkspaces() {
    // A laptop has no room for both the table of steps and a tensor, until there is an answer to show.
    constexpr int leastHeightForBoth = 900;
    Workspaces::Docks profiling{profileDock_, problemsDock_};
    if (screen()->availableSize().height() >= leastHeightForBoth)
        profiling << tensorDock_;
    connect(&document_, &ui::Document::samplesGiven, this, [this] {
        if (workspaces_->current() == Workspace::Profile)
            tensorDock_->show();
    });
    workspaces_ = new Workspaces(*this, {{{paletteDock_, inspectorDock_, tensorDock_, problemsDock_},
                                          profiling,
                                          {trainingDock_, runsDock_},
                                          {inspectorDock_, whatIfDock_, problemsDock_},
                                          {generateDock_, problemsDock_}}});
    connect(trainingDock_->findChild<ui::TrainingPanel*>(), &ui::TrainingPanel::profileWanted, this,
            [this] { workspaces_->enter(Workspace::Profile); });
    // People open another tool's model to write with it or see where its time goes, and begin a new one to
    // design it.
    connect(&files_, &DocumentFiles::imported, this, [this] {
        if (writesText(document_.model().metadata))
            workspaces_->enter(Workspace::Generate);
        else if (workspaces_->current() == Workspace::Design)
            workspaces_->enter(Workspace::Profile);
    });
    connect(&document_, &ui::Document::changed, this, [this](ui::Change change) {
        if (change == ui::Change::Replaced && document_.graph().size() == 0)
            workspaces_->enter(Workspace::Design);
    });
}

void MainWindow::createWhatIfDock() {
    whatIfDock_ = new WhatIfDock(document_, live_, study_, work_);
    auto* compare = whatIfDock_->findChild<ui::ComparePanel*>();
    connect(compare, &ui::ComparePanel::nodesChosen, this, &MainWindow::goToNodes);
    auto* quantise = whatIfDock_->findChild<ui::QuantisePanel*>();
    connect(whatIfDock_->findChild<ui::AdvicePanel*>(), &ui::AdvicePanel::nodesChosen, this,
            &MainWindow::goToNodes);
    connect(quantise, &ui::QuantisePanel::nodesChosen, this, &MainWindow::goToNodes);

    connect(quantise, &ui::QuantisePanel::samplesChosen, &dataSets_, &DataSetFiles::runSamples);
    connect(quantise, &ui::QuantisePanel::exportWanted, &files_, &DocumentFiles::exportQuantised);
    connect(quantise, &ui::QuantisePanel::openingWanted, &files_, &DocumentFiles::openQuantised);

    connect(whatIfDock_->findChild<ui::SurveyPanel*>(), &ui::SurveyPanel::nodesChosen, this,
            &MainWindow::goToNodes);
    auto* shrink = whatIfDock_->findChild<ui::ShrinkPanel*>();
    area_->addBar(&shrink->preview());
    connect(shrink, &ui::ShrinkPanel::samplesChosen, &dataSets_, &DataSetFiles::runSamples);
    connect(shrink, &ui::ShrinkPanel::exportWanted, &files_, &DocumentFiles::exportShrunk);
    connect(&shrink->preview(), &ui::CandidatePreview::switched, canvas_, [this] {
        area_->showCanvas();
        canvas_->frameModel();
    });
}

void MainWindow::createGenerateDock(const FileDrops& drops) {
    auto* panel = new ui::GeneratePanel(document_, live_, study_);
    generateDock_ = new ui::Dock("Generate", {{"Generate", panel}});
    connect(&drops, &FileDrops::soundGiven, panel, &ui::GeneratePanel::transcribe);
    connect(panel, &ui::GeneratePanel::soundWanted, this, [this, panel] {
        panel->transcribe(
            chooseFileToOpen(*this, "Transcribe a sound",
                             {"Sounds (*.wav *.flac *.ogg *.opus *.mp3 *.aiff)", "All files (*)"}));
    });
    const auto* token = panel->findChild<ui::TokenDetails*>();
    connect(token, &ui::TokenDetails::attentionWanted, area_, &ui::GraphArea::showExtraPage);
    connect(token, &ui::TokenDetails::tensorsWanted, this, [this] {
        area_->showCanvas();
        workspaces_->reveal(tensorDock_);
    });
}

void MainWindow::createTrainingDock() {
    trainingDock_ = new TrainingDock(document_, training_, runs_, study_);
    connect(trainingDock_->findChild<ui::TrainingPanel*>(), &ui::TrainingPanel::samplesChosen, &dataSets_,
            &DataSetFiles::runSamples);
    connect(&training_, &ui::TrainingRun::blamed, this, [this](NodeId id) { goToNodes({id}); });
}

void MainWindow::createRunsDock() {
    using ui::RunsPanel, ui::SearchPanel;
    auto* runs = new RunsPanel(runs_);
    auto* search = trainingDock_->findChild<SearchPanel*>();
    runsDock_ = new ui::Dock("Runs", {{"Runs", runs}});
    connect(runs, &RunsPanel::restoreWanted, &runFiles_, &RunFiles::restore);
    connect(runs, &RunsPanel::resumeWanted, &runFiles_, &RunFiles::resume);
    connect(runs, &RunsPanel::deletionWanted, &runFiles_, &RunFiles::remove);
    connect(runs, &RunsPanel::modelExportWanted, &runFiles_, &RunFiles::exportModel);
    connect(runs, &RunsPanel::tableExportWanted, &runFiles_, &RunFiles::exportTable);
    connect(runs, &RunsPanel::eventsExportWanted, &runFiles_, &RunFiles::exportEvents);
    connect(search, &SearchPanel::restoreWanted, &runFiles_, &RunFiles::restore);
    connect(search, &SearchPanel::modelExportWanted, &runFiles_, &RunFiles::exportModel);
    connect(search, &SearchPanel::won, runs, &RunsPanel::select);
    connect(&runFiles_, &RunFiles::searchWanted, search, &SearchPanel::resume);
    connect(&runFiles_, &RunFiles::jobTakenUp, this, &MainWindow::revealJob);
}

/// Shows the panel that a job with this title belongs to.
void MainWindow::revealJob(const QString& title) {
    for (ui::Dock* dock : {trainingDock_, whatIfDock_}) {
        const auto* pages = qobject_cast<QStackedWidget*>(dock->widget());
        for (int page = 0; page < pages->count(); ++page) {
            if (study_.isBusyFor(pages->widget(page)) || dock->tabs().tabText(page) == title) {
                workspaces_->reveal(dock);
                dock->tabs().setCurrentIndex(page);
            }
        }
    }
}

void MainWindow::arrangeDocks() {
    setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
    const auto place = [this](ui::Dock* dock, Qt::DockWidgetArea area) {
        dock->setFloating(false);
        addDockWidget(area, dock);
        dock->show();
    };
    place(paletteDock_, Qt::LeftDockWidgetArea);
    place(inspectorDock_, Qt::LeftDockWidgetArea);
    place(profileDock_, Qt::RightDockWidgetArea);
    place(tensorDock_, Qt::RightDockWidgetArea);
    for (ui::Dock* spare : {trainingDock_, whatIfDock_, generateDock_}) {
        addDockWidget(Qt::RightDockWidgetArea, spare);
        spare->hide();
    }
    place(pinnedDock_, Qt::BottomDockWidgetArea);
    place(problemsDock_, Qt::BottomDockWidgetArea);
    addDockWidget(Qt::BottomDockWidgetArea, runsDock_);
    runsDock_->hide();
    splitDockWidget(pinnedDock_, problemsDock_, Qt::Vertical);
    splitDockWidget(problemsDock_, runsDock_, Qt::Vertical);
    pinnedDock_->setVisible(!live_.pins().all().empty());
    resizeDocks({paletteDock_, profileDock_},
                {width() < 1500 ? 228 : 250, width() * (width() < 1500 ? 32 : 35) / 100}, Qt::Horizontal);
    const int column = height() - 100;
    resizeDocks({paletteDock_, inspectorDock_, profileDock_, tensorDock_, problemsDock_},
                {column * 53 / 100, column * 47 / 100, column * 58 / 100, column * 42 / 100, timelineHeight},
                Qt::Vertical);
    workspaces_->reset({{runsDock_, height() * 42 / 100}});
}

} // namespace ty::app
