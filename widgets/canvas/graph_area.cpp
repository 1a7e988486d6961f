#include "widgets/canvas/graph_area.h"

#include "widgets/canvas/canvas_view.h"
#include "widgets/canvas/heat_legend.h"
#include "widgets/canvas/pause_bar.h"
#include "widgets/canvas/plan_view.h"
#include "widgets/canvas/size_range_bar.h"
#include "widgets/common/small_controls.h"

#include <QActionGroup>
#include <QBoxLayout>
#include <QMenu>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

namespace ty::ui {
namespace {

constexpr int thumbnailDelayMs = 120;
constexpr int extraTab = 2;

struct HeatChoice {
    HeatMetric metric;
    const char* name;
    const char* meaning;
};

constexpr std::array<HeatChoice, 5> heatChoices{
    {{HeatMetric::Time, "time", "Its share of all the time"},
     {HeatMetric::Flops, "FLOPs", "Its operations in one run"},
     {HeatMetric::Memory, "memory", "The bytes of its weights and results"},
     {HeatMetric::Efficiency, "efficiency", "How much of its roofline ceiling it reaches. Hot is least."},
     {HeatMetric::None, "nothing", "Plain nodes"}}};

} // namespace

GraphArea::GraphArea(Document& document, LiveRun& live)
    : live_(live),
      canvas_(new CanvasView(document, live)),
      plan_(new PlanView(document, live)),
      tabs_(new QTabBar),
      pages_(new QStackedWidget),
      legend_(new HeatLegend),
      thumbnails_(new QAction("&Thumbnails", this)) {
    connect(&live.store(), &ResultStore::overlayChanged, this, &GraphArea::followOverlay);
    tabs_->setExpanding(false);
    tabs_->setUsesScrollButtons(false);
    tabs_->setFocusPolicy(Qt::TabFocus);
    tabs_->setTabToolTip(tabs_->addTab("Graph"), "The model as it is drawn");
    tabs_->setTabToolTip(tabs_->addTab("Plan"), "The steps as they are executed (Ctrl+P)");
    pages_->addWidget(canvas_);
    pages_->addWidget(plan_);
    auto* showsPlan = new QAction("&Plan as executed", this);
    showsPlan->setCheckable(true);
    showsPlan->setShortcut(Qt::CTRL | Qt::Key_P);
    viewActions_ << showsPlan;
    connect(showsPlan, &QAction::triggered, tabs_, [this](bool on) { tabs_->setCurrentIndex(on ? 1 : 0); });
    connect(tabs_, &QTabBar::currentChanged, this, [this, showsPlan](int index) {
        pages_->setCurrentIndex(index);
        pages_->currentWidget()->setFocus();
        showsPlan->setChecked(index == 1);
        refreshLegend();
        askForThumbnails();
    });

    auto* header = new QHBoxLayout;
    header->setContentsMargins(14, 0, 8, 0);
    header->setSpacing(8);
    header->addWidget(tabs_);
    header->addStretch();
    auto* tools = new QWidget;
    auto* toolRow = new QHBoxLayout(tools);
    toolRow->setContentsMargins({});
    toolRow->setSpacing(8);
    toolRow->addWidget(makeColourChooser());
    toolRow->addWidget(legend_);
    toolRow->addWidget(makeThumbnailToggle());
    header->addWidget(tools);
    connect(tabs_, &QTabBar::currentChanged, tools,
            [tools](int index) { tools->setVisible(index != extraTab); });
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(header);
    column->addWidget(new SizeRangeBar(live.store()));
    column->addWidget(new PauseBar(live));
    column->addWidget(pages_, 1);

    connect(&live.store(), &ResultStore::updated, this, &GraphArea::refreshLegend);
    connect(&document, &Document::scopeChanged, this, &GraphArea::refreshLegend);
    connect(&document, &Document::changed, &thumbnailTimer_, qOverload<>(&QTimer::start));
    connect(canvas_, &ZoomView::visibleAreaChanged, &thumbnailTimer_, qOverload<>(&QTimer::start));
}

ZoomView& GraphArea::shownView() const {
    return pages_->currentWidget() == plan_ ? static_cast<ZoomView&>(*plan_) : *canvas_;
}

void GraphArea::setExtraPage(QWidget* page) { pages_->addWidget(page); }

void GraphArea::showExtraPage() { tabs_->setCurrentIndex(extraTab); }

void GraphArea::offerExtraPage(bool isOffered) {
    if (isOffered && tabs_->count() == extraTab)
        tabs_->addTab(pages_->widget(extraTab)->windowTitle());
    if (!isOffered && tabs_->currentIndex() == extraTab)
        showCanvas();
    if (!isOffered)
        tabs_->removeTab(extraTab);
}

void GraphArea::addFooter(QWidget* bar) { layout()->addWidget(bar); }

void GraphArea::addBar(QWidget* bar) { qobject_cast<QVBoxLayout*>(layout())->insertWidget(1, bar); }

void GraphArea::showCanvas() { tabs_->setCurrentIndex(0); }

QToolButton* GraphArea::makeColourChooser() {
    QToolButton* button = makeSmallButton({}, "What the nodes' colour and figure show");
    auto* menu = new QMenu("&Colour by", button);
    auto* group = new QActionGroup(menu);
    button->setObjectName("colourBy");
    button->setMenu(menu);
    button->setPopupMode(QToolButton::InstantPopup);
    menu->setToolTipsVisible(true);
    for (const HeatChoice& choice : heatChoices) {
        const QString name = choice.name;
        QAction* action = menu->addAction(name.front().toUpper() + name.mid(1), this, [=, this] {
            button->setText("Colour: " + name);
            canvas_->canvas().colourBy(choice.metric);
            plan_->colourBy(choice.metric);
            refreshLegend();
        });
        action->setToolTip(choice.meaning);
        action->setCheckable(true);
        group->addAction(action);
    }
    menu->actions().front()->trigger();
    viewActions_ << menu->menuAction();
    return button;
}

QToolButton* GraphArea::makeThumbnailToggle() {
    thumbnails_->setCheckable(true);
    thumbnails_->setShortcut(Qt::CTRL | Qt::Key_T);
    thumbnails_->setToolTip("A small picture of its result beside each node (Ctrl+T)");
    viewActions_ << thumbnails_;
    thumbnailTimer_.setSingleShot(true);
    thumbnailTimer_.setInterval(thumbnailDelayMs);
    connect(&thumbnailTimer_, &QTimer::timeout, this, &GraphArea::askForThumbnails);
    connect(thumbnails_, &QAction::toggled, this, &GraphArea::askForThumbnails);
    QToolButton* button = makeSmallButton({}, "Thumbnails");
    button->setDefaultAction(thumbnails_);
    return button;
}

/// Hides the colour chooser while an overlay colours the canvas.
void GraphArea::followOverlay() {
    const bool isPlain = live_.store().overlay().colouring.shades.empty();
    auto* chooser = findChild<QToolButton*>("colourBy");
    chooser->setVisible(isPlain);
    chooser->menu()->menuAction()->setEnabled(isPlain);
    refreshLegend();
}

void GraphArea::refreshLegend() {
    const NodeColouring& colouring = live_.store().overlay().colouring;
    const HeatScale& scale = &shownView() == plan_ ? plan_->heatScale() : canvas_->canvas().heatScale();
    if (&shownView() == plan_ || colouring.shades.empty())
        legend_->present(scale.coldText(), scale.hotText());
    else
        legend_->present(colouring.coldText, colouring.hotText);
}

/// Requests thumbnails only for the nodes in view.
void GraphArea::askForThumbnails() {
    std::vector<NodeId> ids;
    if (thumbnails_->isChecked() && &shownView() == canvas_ && canvas_->zoom() >= detailZoom) {
        for (const NodeItem* item : canvas_->canvas().nodesIn(canvas_->visibleArea()))
            ids.push_back(item->id());
    }
    std::ranges::sort(ids);
    live_.tensorRequests().wantThumbnails(std::move(ids));
}

} // namespace ty::ui
