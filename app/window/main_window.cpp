#include "app/window/main_window.h"

#include "app/files/examples.h"
#include "app/files/file_drops.h"
#include "app/files/inbox.h"
#include "app/files/my_modules.h"
#include "app/menus/data_menu.h"
#include "app/menus/debug_menu.h"
#include "app/menus/run_controls.h"
#include "app/menus/theme_menu.h"
#include "app/window/background_pause.h"
#include "app/window/dimension_bar.h"
#include "app/window/start_page.h"
#include "app/window/status_line.h"
#include "engine/ir/bodies.h"
#include "widgets/canvas/canvas_view.h"
#include "widgets/canvas/graph_area.h"
#include "widgets/canvas/plan_view.h"
#include "widgets/common/dock.h"
#include "widgets/common/offer_bar.h"
#include "widgets/edits/module_library.h"
#include "widgets/panels/palette.h"
#include "widgets/samples/data_chooser.h"
#include "widgets/samples/sample_bar.h"
#include "widgets/samples/text_bar.h"
#include "widgets/study/compare_panel.h"
#include "widgets/study/pruning_refiner.h"
#include "widgets/tensors/attention_panel.h"

#include <QApplication>
#include <QCloseEvent>
#include <QMenuBar>
#include <QPointer>
#include <QScreen>
#include <QSettings>
#include <QTabBar>
#include <QToolButton>

namespace ty::app {
namespace {

/// Raise it when docks are added or renamed, so that an older saved layout is ignored.
constexpr int layoutVersion = 9;
constexpr int titleBarPixels = 32; // The real height is known only once the window is shown.
constexpr auto geometryKey = "window/geometry";
constexpr auto layoutKey = "window/layout";

} // namespace

MainWindow::MainWindow(const QString& workerProgram)
    : live_(document_, store_, workerProgram),
      training_(document_, live_, runs_, workerProgram),
      study_(document_, live_, runs_, workerProgram),
      work_(*this, live_),
      fileBar_(new ui::OfferBar),
      recoveryBar_(new ui::OfferBar),
      files_(document_, live_, work_, *fileBar_),
      recovery_(document_, live_, files_, *recoveryBar_),
      data_(document_, work_),
      dataSets_(document_, live_, training_, work_),
      profiles_(document_, live_, files_, work_),
      runFiles_(document_, runs_, training_, study_, files_, work_, *fileBar_),
      area_(new ui::GraphArea(document_, live_)),
      canvas_(&area_->canvas()),
      palette_(new ui::Palette) {
    auto* themes = new ThemeMenu(this);
    area_->addBar(fileBar_);
    area_->addBar(recoveryBar_);
    area_->addBar(new ui::TextBar(document_, store_));
    area_->addFooter(new ui::SampleBar(document_, live_));
    auto* attention = new ui::AttentionPanel(document_, live_);
    area_->setExtraPage(attention);
    connect(attention, &ui::AttentionPanel::offered, area_, &ui::GraphArea::offerExtraPage);
    setCentralWidget(area_);
    auto* status = new StatusLine(live_);
    setStatusBar(status);
    connect(new ui::PruningRefiner(document_, live_, workerProgram, status), &ui::PruningRefiner::reported,
            status, &StatusLine::showAside);
    createDocks();
    createTrainingDock();
    createRunsDock();
    createWhatIfDock();
    createGenerateDock(*new FileDrops(*this, *canvas_, files_, data_, dataSets_));
    createWorkspaces();
    for (const ui::DataChooser* chooser :
         trainingDock_->findChildren<ui::DataChooser*>() + whatIfDock_->findChildren<ui::DataChooser*>()) {
        connect(chooser, &ui::DataChooser::sampleWanted, this, [this] { dataSets_.use(sampleDataName); });
        connect(chooser, &ui::DataChooser::dialogWanted, &dataSets_, &DataSetFiles::choose);
    }
    createFileMenu();
    createEditMenu();
    createViewMenu()->addMenu(themes);
    createToolBars();
    createHelpMenu();

    // Edits are made, and notices shown, on the canvas.
    connect(palette_, &ui::Palette::dragged, area_, &ui::GraphArea::showCanvas);
    connect(palette_, &ui::Palette::chosen, area_, &ui::GraphArea::showCanvas);
    connect(&document_, &ui::Document::noticed, area_, &ui::GraphArea::showCanvas);
    connect(&document_, &ui::Document::refused, area_, &ui::GraphArea::showCanvas);
    connect(&area_->plan(), &ui::PlanView::nodesChosen, this, &MainWindow::goToNodes);
    connect(palette_, &ui::Palette::dragged, canvas_, &ui::CanvasView::previewDrop);
    connect(palette_, &ui::Palette::dropped, canvas_, &ui::CanvasView::drop);
    connect(palette_, &ui::Palette::chosen, canvas_, &ui::CanvasView::addNearSelection);
    connect(palette_, &ui::Palette::removalWanted, this,
            [this](const Operator& entry) { document_.attempt([&] { removeFromMyModules(*this, entry); }); });
    // Another window may have saved a module.
    connect(qApp, &QGuiApplication::applicationStateChanged, &ui::ModuleLibrary::instance(),
            &ui::ModuleLibrary::rescan, Qt::UniqueConnection);
    connect(canvas_, &ui::CanvasView::menuWanted, this, &MainWindow::showContextMenu);
    connect(&live_, &ui::LiveRun::workerRestarted, &document_, &ui::Document::noticed);
    connect(&files_, &DocumentFiles::exampleOpened, this, &MainWindow::startExample);

    if (!restoreGeometry(QSettings().value(geometryKey).toByteArray()))
        resize(QSize(1600, 1000).boundedTo(screen()->availableSize() - QSize(0, titleBarPixels)));
    arrangeDocks();
    restoreState(QSettings().value(layoutKey).toByteArray(), layoutVersion);
    workspaces_->restore();
    pinnedDock_->hide();
    canvas_->setFocus();
}

/// The views refer to the document, so they must go before it does.
MainWindow::~MainWindow() {
    document_.history().disconnect();
    study_.leave();
    const QList<QWidget*> children = findChildren<QWidget*>(Qt::FindDirectChildrenOnly);
    for (const QPointer<QWidget>& child : QList<QPointer<QWidget>>(children.begin(), children.end())) {
        // The layout makes tab bars and separators for itself, and uses them as each dock goes.
        if (child && !child->inherits("QTabBar") && !child->objectName().startsWith("qt_"))
            delete child;
    }
}

void MainWindow::begin() {
    files_.openExample(examples.front().file);
    if (StartPage::isWantedAtStart())
        StartPage::open(*area_, files_);
}

QString MainWindow::follow(int descriptor) {
    const auto* inbox = new Inbox(descriptor, document_, files_, *fileBar_, this);
    connect(inbox, &Inbox::opened, new BackgroundPause(live_, this), &BackgroundPause::start);
    connect(inbox, &Inbox::comparisonWanted, this, [this](const Graph& before, const QString& name) {
        auto* compare = whatIfDock_->findChild<ui::ComparePanel*>();
        workspaces_->reveal(whatIfDock_);
        whatIfDock_->tabs().setCurrentIndex(0);
        compare->setBaseline(before, name);
    });
    return inbox->folder();
}

void MainWindow::createToolBars() {
    QMenu* run = menuBar()->addMenu("&Run");
    auto* debug = new DebugMenu(document_, live_, this);
    menuBar()->addMenu(debug);
    nodeActions_.prepend(debug->toggleBreakpoint());
    addToolBar(controls_ = new RunControls(live_, *run, debug->toolBarActions()));
    auto* dataMenu = new DataMenu(document_, live_, dataSets_, this);
    run->addMenu(dataMenu);
    addToolBar(dimensions_ = new DimensionBar(document_, live_, dataMenu->makeButton()));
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
    constexpr int roomForLongerTitles = 30;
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

/// Selects and reveals the nodes. A selection must lie in one body, so this enters the innermost body that
/// contains them all, and selects the enclosing Module or Loop in place of a node that is nested deeper.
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

/// Selects the example's first convolution, or else its output, and starts the run, so that every panel has
/// something to show.
void MainWindow::startExample() {
    for (const OperatorName op : {own::output, OperatorName("Conv")}) {
        if (const std::vector<const Node*> found = document_.graph().nodesOf(op); !found.empty())
            document_.select({{found.front()->id}});
    }
    live_.setRunning(true);
}

/// What is typed in a field counts as an edit only once the field loses the focus.
void MainWindow::commitTyping() { area_->shownView().setFocus(); }

void MainWindow::closeEvent(QCloseEvent* event) {
    commitTyping();
    event->setAccepted(files_.mayDiscard());
    if (!event->isAccepted())
        return;
    workspaces_->save();
    QSettings settings;
    settings.setValue(geometryKey, saveGeometry());
    settings.setValue(layoutKey, saveState(layoutVersion));
}

} // namespace ty::app
