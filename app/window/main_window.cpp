#include "app/window/main_window.h"

#include "app/window/dimension_bar.h"
#include "app/window/file_drops.h"
#include "app/window/run_controls.h"
#include "app/window/status_line.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/charts/plain_text.h"
#include "widgets/panels/dock.h"
#include "widgets/panels/inspector.h"
#include "widgets/panels/palette.h"
#include "widgets/panels/problems_panel.h"
#include "widgets/profile/profile_dock.h"
#include "widgets/profile/timeline_panel.h"
#include "widgets/tensors/tensor_docks.h"

#include "app/window/debug_menu.h"
#include "app/window/edit_menu.h"
#include "app/window/examples.h"
#include "app/window/my_modules.h"
#include "app/window/quick_menus.h"
#include "app/window/shortcut_sheet.h"
#include "app/window/start_page.h"
#include "app/window/theme_menu.h"
#include "app/window/training_dock.h"
#include "app/window/what_if_dock.h"
#include "engine/ir/bodies.h"
#include "widgets/canvas/graph_area.h"
#include "widgets/canvas/plan_view.h"
#include "widgets/charts/icons.h"
#include "widgets/charts/offer_bar.h"
#include "widgets/model/module_library.h"
#include "widgets/panels/outline_panel.h"
#include "widgets/study/advice_panel.h"
#include "widgets/study/compare_panel.h"
#include "widgets/training/training_panel.h"
#include <QActionGroup>
#include <QApplication>
#include <QCloseEvent>
#include <QMenuBar>
#include <QMessageBox>
#include <QScreen>
#include <QSettings>
#include <QTabBar>

namespace ty::app {
namespace {

/// Raise it when docks are added or renamed, so that an older saved layout is ignored.
constexpr int layoutVersion = 5;
constexpr int titleBarPixels = 32; // The real height is known only once the window is shown.
constexpr auto geometryKey = "window/geometry";
constexpr auto layoutKey = "window/layout";

constexpr int problemsTab = 1;
constexpr int timelineHeight = 116;

} // namespace

MainWindow::MainWindow(const QString& workerProgram)
    : live_(document_, workerProgram),
      training_(document_, live_, workerProgram),
      study_(live_, workerProgram),
      work_(*this, live_),
      fileBar_(new ui::OfferBar),
      recoveryBar_(new ui::OfferBar),
      files_(document_, live_, work_, *fileBar_),
      recovery_(document_, live_, files_, *recoveryBar_),
      data_(document_, live_, work_),
      profiles_(document_, live_, files_, work_),
      area_(new ui::GraphArea(document_, live_)),
      canvas_(&area_->canvas()),
      palette_(new ui::Palette),
      columnSwitches_(new QActionGroup(this)) {
    columnSwitches_->setExclusionPolicy(QActionGroup::ExclusionPolicy::ExclusiveOptional);
    auto* themes = new ThemeMenu(this);
    new FileDrops(*this, *canvas_, files_, data_);
    area_->addBar(fileBar_);
    area_->addBar(recoveryBar_);
    setCentralWidget(area_);
    setStatusBar(new StatusLine(live_));
    createDocks();
    createTrainingDock();
    createWhatIfDock();
    createFileMenu();
    createEditMenu();
    createViewMenu()->addMenu(themes);
    createToolBars();
    createHelpMenu();

    // Edits are made, and notices shown, on the canvas.
    connect(palette_, &ui::Palette::dragged, area_, &ui::GraphArea::showCanvas);
    connect(palette_, &ui::Palette::chosen, area_, &ui::GraphArea::showCanvas);
    connect(&document_, &ui::Document::noticed, area_, &ui::GraphArea::showCanvas);
    connect(&area_->plan(), &ui::PlanView::nodesChosen, this, &MainWindow::goToNodes);
    connect(palette_, &ui::Palette::dragged, canvas_, &ui::CanvasView::previewDrop);
    connect(palette_, &ui::Palette::dropped, canvas_, &ui::CanvasView::drop);
    connect(palette_, &ui::Palette::chosen, canvas_, &ui::CanvasView::addNearSelection);
    connect(palette_, &ui::Palette::removalWanted, this,
            [this](const Operator& entry) { canvas_->attempt([&] { removeFromMyModules(*this, entry); }); });
    // Another window may have saved a module.
    connect(qApp, &QGuiApplication::applicationStateChanged, &ui::ModuleLibrary::instance(),
            &ui::ModuleLibrary::rescan, Qt::UniqueConnection);
    connect(canvas_, &ui::CanvasView::menuWanted, this, &MainWindow::showContextMenu);
    connect(&live_, &ui::LiveRun::workerRestarted, this,
            [this](const QString& message) { canvas_->showNotice(message); });
    connect(&files_, &DocumentFiles::exampleOpened, this, &MainWindow::greetModel);

    if (!restoreGeometry(QSettings().value(geometryKey).toByteArray()))
        resize(QSize(1600, 1000).boundedTo(screen()->availableSize() - QSize(0, titleBarPixels)));
    arrangeDocks();
    restoreState(QSettings().value(layoutKey).toByteArray(), layoutVersion);
    pinnedDock_->hide();
    canvas_->setFocus();
}

/// The views refer to the document, so they must go before it does.
MainWindow::~MainWindow() {
    document_.history().disconnect();
    study_.cancel();
    while (auto* view = findChild<QWidget*>(Qt::FindDirectChildrenOnly))
        delete view;
}

void MainWindow::begin() {
    files_.openExample(examples.front().file);
    if (StartPage::isWantedAtStart())
        StartPage::open(*area_, files_);
}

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

    // Dialogs open only once the signal has returned: its sender may not outlive them.
    connect(inspector, &ui::Inspector::dataWanted, this, [this](NodeId input, bool isFolder) {
        QTimer::singleShot(0, this, [=, this] { data_.chooseForInput(input, isFolder); });
    });
    connect(tensor, &ui::TensorDock::saveRequested, this, [this](const QString& name, const Tensor& whole) {
        QTimer::singleShot(0, this, [=, this] { data_.saveTensor(name, whole); });
    });
    connect(
        tensor, &ui::TensorDock::refused, this,
        [this](const QString& reason) { canvas_->showNotice(reason, true); }, Qt::QueuedConnection);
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
    connect(&live_, &ui::LiveRun::halted, this, [this](NodeId id) { goToNodes({id}); });
    connect(&live_.pins(), &ui::Pins::changed, this, [this] {
        const bool appears = pinnedDock_->isHidden() && !live_.pins().all().empty();
        pinnedDock_->setVisible(!live_.pins().all().empty());
        if (appears)
            resizeDocks({pinnedDock_, problemsDock_}, {height() * 27 / 100, timelineHeight}, Qt::Vertical);
    });
    connect(problems, &ui::ProblemsPanel::countChanged, this, [this, hadAny = false](int count) mutable {
        problemsDock_->tabs().setTabText(problemsTab,
                                         count == 0 ? "Problems" : QString("Problems (%1)").arg(count));
        // The first problem brings its tab forward, and the last one's going brings the timeline back.
        if (std::exchange(hadAny, count > 0) != (count > 0))
            problemsDock_->tabs().setCurrentIndex(count > 0 ? problemsTab : 0);
    });
}

/// Its dock takes the place of the profile and the tensors. Pinned ones stay in view.
QAction* MainWindow::makeColumnSwitch(const QString& text, Qt::Key key, ui::Dock* dock) {
    auto* action = new QAction(text, columnSwitches_);
    action->setCheckable(true);
    action->setShortcut(key);
    action->setToolTip("Shows its panel in place of the profile (" + action->shortcut().toString() + ")");
    connect(action, &QAction::toggled, this, [this, dock](bool shows) {
        int column = 0;
        for (const ui::Dock* each : {profileDock_, trainingDock_, whatIfDock_})
            column = std::max(column, each->isHidden() ? 0 : each->width());
        const bool showsProfile = !showsTraining_->isChecked() && !showsWhatIf_->isChecked();
        profileDock_->setVisible(showsProfile);
        tensorDock_->setVisible(showsProfile);
        dock->setVisible(shows);
        if (shows || showsProfile)
            resizeDocks({shows ? dock : profileDock_}, {column}, Qt::Horizontal);
    });
    return action;
}

void MainWindow::createWhatIfDock() {
    whatIfDock_ = new WhatIfDock(document_, live_, study_, work_);
    showsWhatIf_ = makeColumnSwitch("&What if", Qt::Key_F3, whatIfDock_);
    auto* compare = whatIfDock_->findChild<ui::ComparePanel*>();
    connect(compare, &ui::ComparePanel::nodesChosen, this, &MainWindow::goToNodes);
    connect(compare, &ui::ComparePanel::marksChanged, &canvas_->canvas(), &ui::CanvasScene::showChanges);
    connect(whatIfDock_->findChild<ui::AdvicePanel*>(), &ui::AdvicePanel::nodesChosen, this,
            &MainWindow::goToNodes);
}

void MainWindow::createTrainingDock() {
    trainingDock_ = new TrainingDock(training_);
    showsTraining_ = makeColumnSwitch("&Train", Qt::Key_F4, trainingDock_);
    connect(trainingDock_->findChild<ui::TrainingPanel*>(), &ui::TrainingPanel::profileWanted, showsTraining_,
            &QAction::toggle);
    connect(&training_, &ui::TrainingRun::blamed, this, [this](NodeId id) { goToNodes({id}); });
    connect(&training_, &ui::TrainingRun::updated, canvas_,
            [this] { canvas_->canvas().showGradientSizes(training_.gradientSizes()); });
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

void MainWindow::createFileMenu() {
    QMenu* menu = menuBar()->addMenu("&File");
    menu->addAction(ui::icon("new"), "&New", QKeySequence::New, &files_, &DocumentFiles::startNew);
    menu->addAction(ui::icon("open"), "&Open…", QKeySequence::Open, &files_, &DocumentFiles::chooseAndOpen);
    QMenu* recent = menu->addMenu("Open &recent");
    recent->setObjectName("recent");
    connect(recent, &QMenu::aboutToShow, this, [this, recent] { files_.fillRecentMenu(*recent); });
    QMenu* offered = menu->addMenu("&Examples");
    offered->setObjectName("examples");
    for (const Example& example : examples)
        offered->addAction(ui::icon(example.icon), example.title, this,
                           [this, &example] { files_.openExample(example.file); });
    menu->addAction(ui::icon("home"), "Start &page", this, [this] { StartPage::open(*area_, files_); });
    menu->addSeparator();
    // What is typed in a field counts as an edit only once the field loses the focus.
    const auto saving = [this](auto save) {
        return [this, save] {
            canvas_->setFocus();
            (files_.*save)();
        };
    };
    menu->addAction(ui::icon("save"), "&Save", QKeySequence::Save, this, saving(&DocumentFiles::save));
    menu->addAction("Save &as…", Qt::CTRL | Qt::SHIFT | Qt::Key_S, this, saving(&DocumentFiles::saveAs));
    menu->addSeparator();
    menu->addAction(ui::icon("export"), "E&xport ONNX…", Qt::CTRL | Qt::Key_E, this,
                    saving(&DocumentFiles::exportModel));
    QAction* exportPart =
        menu->addAction("Export sele&ction…", this, saving(&DocumentFiles::exportSelection));
    exportPart->setEnabled(false);
    connect(&document_, &ui::Document::selectionChanged, exportPart,
            [this, exportPart] { exportPart->setEnabled(!document_.selection().nodes.empty()); });
    nodeActions_ << exportPart;
    menu->addAction(ui::icon("picture"), "Export p&icture…", this, saving(&DocumentFiles::exportPicture));
    menu->addSeparator();
    menu->addAction("Load &weights…", this, [this] { data_.chooseAndLoadWeights(); });
    menu->addAction("Save weigh&ts…", this, [this] { data_.saveWeights(files_.stem()); });
    menu->addSeparator();
    profiles_.addActionsTo(*menu);
    menu->addSeparator();
    menu->addAction("&Quit", Qt::CTRL | Qt::Key_Q, this, &QWidget::close);
}

void MainWindow::createEditMenu() {
    menuBar()->addMenu(editMenu_ = new EditMenu(document_, *area_, this));
    auto* inspector = inspectorDock_->findChild<ui::Inspector*>();
    connect(editMenu_, &EditMenu::paletteWanted, this, [this] {
        paletteDock_->show();
        paletteDock_->tabs().setCurrentIndex(0);
        palette_->focusSearch();
    });
    connect(editMenu_, &EditMenu::inspectorWanted, inspectorDock_, &QWidget::show);
    connect(editMenu_, &EditMenu::nameWanted, inspectorDock_, &QWidget::show);
    connect(editMenu_, &EditMenu::nameWanted, inspector, &ui::Inspector::focusName);
    connect(canvas_, &ui::CanvasView::settingsWanted, inspectorDock_, &QWidget::show);
    connect(canvas_, &ui::CanvasView::settingsWanted, inspector, &ui::Inspector::focusSettings);
    connect(inspector, &ui::Inspector::typingEnded, canvas_, qOverload<>(&QWidget::setFocus));
}

void MainWindow::showContextMenu(QPoint globalPoint) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    QList<QAction*> actions = editMenu_->actionsForSelection();
    if (!document_.selection().nodes.empty())
        actions << nullptr << nodeActions_;
    for (QAction* action : actions) {
        if (!action)
            menu->addSeparator();
        else if (action->isEnabled())
            menu->addAction(action);
    }
    menu->popup(globalPoint);
}

QMenu* MainWindow::createViewMenu() {
    constexpr double zoomStep = 1.25;
    QMenu* menu = menuBar()->addMenu("&View");
    menu->addAction(ui::icon("find"), "Find a &node…", QKeySequence::Find, this, [this] {
        offerNodesToFind(*this, document_, live_, [this](NodeId id) { goToNodes({id}); });
    });
    menu->addAction("C&ommands…", Qt::CTRL | Qt::Key_K, this, [this] { offerCommands(*this); });
    menu->addSeparator();
    menu->addAction("Zoom &in", this, [this] { area_->shownView().zoomBy(zoomStep); })
        ->setShortcuts({Qt::CTRL | Qt::Key_Plus, Qt::CTRL | Qt::Key_Equal});
    menu->addAction("Zoom &out", QKeySequence::ZoomOut, this,
                    [this] { area_->shownView().zoomBy(1 / zoomStep); });
    menu->addAction("&Actual size", Qt::CTRL | Qt::Key_1, this,
                    [this] { area_->shownView().zoomBy(1 / area_->shownView().zoom()); });
    menu->addAction(ui::icon("fit"), "&Fit to view", Qt::CTRL | Qt::Key_0, this,
                    [this] { area_->shownView().fitToView(); });
    menu->addSeparator();
    menu->addActions(area_->viewActions());
    menu->addSeparator();
    for (const ui::Dock* dock :
         {paletteDock_, inspectorDock_, profileDock_, tensorDock_, pinnedDock_, problemsDock_})
        menu->addAction(dock->toggleViewAction());
    menu->addAction("&Reset the layout", this, &MainWindow::arrangeDocks);
    menu->addSeparator();
    return menu;
}

void MainWindow::createToolBars() {
    QMenu* run = menuBar()->addMenu("&Run");
    auto* debug = new DebugMenu(document_, live_, this);
    menuBar()->addMenu(debug);
    nodeActions_.prepend(debug->breakHere());
    addToolBar(controls_ =
                   new RunControls(live_, *run, debug->toolBarActions() << showsTraining_ << showsWhatIf_));
    run->addSeparator();
    run->addActions(columnSwitches_->actions());
    addToolBar(dimensions_ = new DimensionBar(document_, live_));
    connect(dimensions_, &DimensionBar::fieldsChanged, this, &MainWindow::arrangeToolBars);

    const auto showName = [this] {
        const QString text = files_.displayName() + (document_.history().isClean() ? "" : " (edited)");
        dimensions_->setDocumentName(text);
        setWindowTitle(text + " – Tensoryard");
    };
    connect(&files_, &DocumentFiles::renamed, dimensions_, showName);
    connect(&document_.history(), &QUndoStack::cleanChanged, dimensions_, showName);
    showName();
}

/// Dimensions that do not fit beside the run's controls get a row of their own.
void MainWindow::arrangeToolBars() {
    constexpr int roomForLongerTitles = 70;
    const bool fits =
        controls_->sizeHint().width() + roomForLongerTitles + dimensions_->neededWidth() <= width();
    if (fits && toolBarBreak(dimensions_))
        removeToolBarBreak(dimensions_);
    else if (!fits && !toolBarBreak(dimensions_))
        insertToolBarBreak(dimensions_);
}

void MainWindow::resizeEvent(QResizeEvent* event) {
    QMainWindow::resizeEvent(event);
    arrangeToolBars();
}

void MainWindow::createHelpMenu() {
    QMenu* menu = menuBar()->addMenu("&Help");
    const auto tell = [this](const QString& title, const QString& text) {
        QMessageBox(QMessageBox::NoIcon, title, text, QMessageBox::Close, this).exec();
    };
    menu->addAction(ui::icon("keys"), "&Mouse and keys", Qt::Key_F1, this,
                    [this] { showShortcutSheet(*this); });
    menu->addAction("&About Tensoryard", this, [tell] {
        const Machine machine = describeMachine();
        tell("About Tensoryard",
             ui::toQt(std::format(
                 "Tensoryard {}\nQt {}, oneDNN {} ({})\n\nThe example's images are from Fashion-MNIST,\n"
                 "© 2017 Zalando SE, under the MIT licence.",
                 TENSORYARD_VERSION, qVersion(), machine.onednn, machine.isa)));
    });
}

/// A selection lies in one body: the innermost that holds them all, whole or inside its nodes.
void MainWindow::goToNodes(const std::vector<NodeId>& ids) {
    const Graph& graph = document_.graph();
    if (ids.empty())
        return;
    NodeId scope = graph.node(ids.front()).parent;
    while (!std::ranges::all_of(ids, [&](NodeId id) { return ancestorIn(graph, scope, id).has_value(); }))
        scope = graph.node(scope).parent;
    ui::Selection selection;
    for (const NodeId id : ids)
        selection.nodes.insert(ancestorIn(graph, scope, id).value_or(id));
    document_.enter(scope);
    document_.select(selection);
    canvas_->reveal(ancestorIn(graph, scope, ids.front()).value_or(ids.front()));
}

/// With its first convolution or else its output selected, an example shows every panel at work.
void MainWindow::greetModel() {
    for (const char* op : {"Output", "Conv"}) {
        if (const std::vector<const Node*> found = document_.graph().nodesOf(op); !found.empty())
            document_.select({{found.front()->id}});
    }
    live_.setRunning(true);
}

void MainWindow::closeEvent(QCloseEvent* event) {
    canvas_->setFocus();
    event->setAccepted(files_.mayDiscard());
    if (!event->isAccepted())
        return;
    showsTraining_->setChecked(false);
    showsWhatIf_->setChecked(false);
    QSettings settings;
    settings.setValue(geometryKey, saveGeometry());
    settings.setValue(layoutKey, saveState(layoutVersion));
}

} // namespace ty::app
