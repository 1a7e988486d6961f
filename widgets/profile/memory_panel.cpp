#include "widgets/profile/memory_panel.h"

#include "engine/core/text.h"
#include "widgets/common/theme.h"
#include "widgets/profile/figure_row.h"
#include "widgets/profile/figure_table.h"
#include "widgets/profile/memory_chart.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QStandardItemModel>
#include <QToolButton>

namespace ty::ui {
namespace {

enum ResultColumn : std::uint8_t { ProducerColumn, TypeColumn, LayoutColumn, SizeColumn, ResultColumnCount };

QString formatSize(std::int64_t bytes) { return toQt(formatQuantity(static_cast<double>(bytes), "B")); }

} // namespace

MemoryPanel::MemoryPanel(const Document& document, const LiveRun& live)
    : LiveView(document, live),
      figures_(new FigureRow),
      chart_(new MemoryChart(shown_, use_)),
      caption_(makeLabel()),
      toPeak_(makeViewButton("Back to the peak", "toPeak", "Lists what is alive at the peak")),
      results_(new QStandardItemModel(0, ResultColumnCount, this)),
      table_(new FigureTable("alive", 22, 13)) {
    setUpTable();
    figures_->setObjectName("memoryFigures");
    caption_->setObjectName("aliveCaption");
    caption_->setFont(uiFont(12, QFont::Medium));
    caption_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed); // A long name must not widen the dock.
    caption_->setFixedHeight(21);

    auto* captionRow = new QHBoxLayout;
    captionRow->addWidget(caption_, 1);
    captionRow->addWidget(toPeak_);
    auto* above = new QVBoxLayout;
    above->setContentsMargins(6, 0, 10, 0);
    above->addWidget(figures_);
    above->addWidget(chart_, 1);
    above->addLayout(captionRow);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 7, 2, 2);
    column->setSpacing(2);
    column->addLayout(above, 3);
    column->addWidget(table_, 2);

    connect(chart_, &MemoryChart::positionChosen, this, [this](std::size_t position) {
        clickedStep_ = use_.steps[position];
        showList();
        choose({shown_.steps[use_.steps[position]].info.nodes.front()});
    });
    connect(toPeak_, &QToolButton::clicked, this, [this] {
        clickedStep_.reset();
        showList();
    });
}

void MemoryPanel::setUpTable() {
    results_->setHorizontalHeaderLabels({"Made by", "Type", "Layout", "Bytes"});
    results_->setHeaderData(SizeColumn, Qt::Horizontal, static_cast<int>(Qt::AlignRight | Qt::AlignVCenter),
                            Qt::TextAlignmentRole);
    table_->setAccessibleName("What is alive");
    table_->setModel(results_);
    table_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Ignored);
    table_->horizontalHeader()->setSectionResizeMode(QHeaderView::Fixed);
    table_->horizontalHeader()->setSectionResizeMode(ProducerColumn, QHeaderView::Stretch);
    table_->setColumnWidth(TypeColumn, 132);
    table_->setColumnWidth(LayoutColumn, 66);
    table_->setColumnWidth(SizeColumn, 68);
    const auto chooseProducer = [this](const QModelIndex& index) {
        choose({shown_.steps[listed_.at(index.row()).result.step].info.nodes.front()});
    };
    connect(table_, &QTableView::clicked, this, chooseProducer);
    connect(table_, &QTableView::activated, this, chooseProducer);
}

/// Prefers the trace of the sample shown on the canvas, which changes slowly enough to be read. Falls back to
/// the latest timed run, because a paused run's trace is incomplete and a recording may have no capture.
const RunTrace* MemoryPanel::shownTrace() const {
    const std::optional<Capture>& capture = live().store().live().capture;
    if (capture && !capture->pause && !capture->path.steps.empty())
        return &capture->path;
    const std::optional<TimedRun>& latest = profile().latestRun;
    return latest ? &latest->trace : nullptr;
}

std::size_t MemoryPanel::listedPosition() const {
    const auto clicked = std::ranges::find(use_.steps, clickedStep_.value_or(-1));
    return clicked == use_.steps.end() ? use_.peak() : clicked - use_.steps.begin();
}

void MemoryPanel::showResults(bool isNewPlan) {
    const RunTrace* trace = shownTrace();
    const bool isNewPath =
        trace ? !std::ranges::equal(trace->steps, use_.steps, {}, &StepTime::step) : !use_.steps.empty();
    const std::optional<Capture>& capture = live().store().live().capture;
    const SampleFacts* sample =
        capture && !capture->sampleFacts.steps.empty() ? &capture->sampleFacts : nullptr;
    const bool isNewSize = sample && sample->shapes != shownShapes_;
    // The chart keeps its path while the mouse is over the panel, so that bars do not move under a click.
    if (isNewPlan || ((isNewPath || isNewSize) && (!underMouse() || use_.steps.empty()))) {
        if (isNewPlan)
            clickedStep_.reset();
        shown_.steps = profile().steps;
        shownShapes_ = sample ? sample->shapes : InputShapes();
        for (std::size_t step = 0; sample && step < std::min(sample->steps.size(), shown_.steps.size());
             ++step)
            shown_.steps[step].info = sample->steps[step];
        use_ = trace ? memoryUseOf(shown_, *trace) : MemoryUse();
        showList();
    }
    showFigures();
    chart_->setHint(document().graph().size() == 0
                        ? "Add an Input and a layer, and the memory that they use appears here."
                        : whyNoTimings());
    for (QWidget* part : std::initializer_list<QWidget*>{caption_, table_})
        part->setVisible(!use_.steps.empty());
    toPeak_->setVisible(listedPosition() != use_.peak());
}

void MemoryPanel::showSelection() { showMarks(); }

void MemoryPanel::showFigures() {
    const std::optional<PlanFacts>& plan = live().store().live().plan;
    const PlanMemory memory = plan ? plan->conditions.memory : PlanMemory();
    const auto held = [&](std::size_t bytes) {
        return plan ? formatSize(static_cast<std::int64_t>(bytes)) : "–";
    };
    figures_->setFigures(
        {{use_.steps.empty() ? "–" : formatSize(use_.liveBytes[use_.peak()]), "alive at the peak",
          "The most that the steps' results take up at once, on the path that is shown"},
         {held(memory.arenaBytes), "arena",
          "Set aside for the steps' results, on every path. Results that are not needed at once share it."},
         {held(memory.weightBytes), "weights", "Weights and constants, as they are packed for the kernels"},
         {held(memory.scratchpadBytes), "scratchpad", "Working room for kernels, which they share"}});
}

void MemoryPanel::showList() {
    const std::size_t position = listedPosition();
    listed_ = use_.aliveAt(position);
    results_->setRowCount(static_cast<int>(listed_.size()));
    for (int row = 0; row < std::ssize(listed_); ++row) {
        const ResultLife& life = listed_[row];
        const StepInfo& producer = shown_.steps[life.result.step].info;
        const StepResult& result = producer.results[life.result.result];
        const QString toolTip = plainToolTip(toQt(std::format(
            "{}\n{}, {}\n{} until {}", producer.title(), result.type, result.layout,
            result.isKept ? "Kept" : "Needed", shown_.steps[use_.steps[life.lastNeededAt]].info.title())));
        const QStringList cells{toQt(producer.shortTitle()), toQt(result.type), toQt(result.layout),
                                formatSize(life.bytes)};
        for (int column = 0; column < ResultColumnCount; ++column) {
            const bool isMuted = column == TypeColumn || column == LayoutColumn;
            results_->setItemData(
                results_->index(row, column),
                {{Qt::DisplayRole, cells[column]},
                 {Qt::ToolTipRole, toolTip},
                 {Qt::TextAlignmentRole,
                  static_cast<int>(column == SizeColumn ? Qt::AlignRight : Qt::AlignLeft)},
                 {FigureTable::IsCodeRole, column == LayoutColumn},
                 {FigureTable::ToneRole, static_cast<int>(isMuted ? CellTone::Muted : CellTone::Plain)}});
        }
    }
    if (!use_.steps.empty())
        caption_->setText(formatSize(use_.liveBytes[position]) +
                          (position == use_.peak() ? " alive at the peak, during " : " alive during ") +
                          toQt(shown_.steps[use_.steps[position]].info.shortTitle()));
    toPeak_->setVisible(position != use_.peak());
    showMarks();
}

void MemoryPanel::showMarks() {
    std::vector<bool> selected;
    selected.reserve(use_.steps.size());
    for (const std::int64_t step : use_.steps)
        selected.push_back(isSelected(shown_.steps[step].info));
    for (int row = 0; row < std::ssize(listed_); ++row) {
        for (int column = 0; column < ResultColumnCount; ++column)
            results_->setData(results_->index(row, column),
                              static_cast<bool>(selected[listed_[row].writtenAt]),
                              FigureTable::IsHighlightedRole);
    }
    chart_->setMarks(listedPosition(), std::move(selected));
}

} // namespace ty::ui
