#include "widgets/profile/profile_panel.h"

#include "engine/core/text.h"
#include "widgets/charts/sparkline.h"
#include "widgets/charts/theme.h"
#include "widgets/profile/step_table_model.h"

#include <QHeaderView>
#include <QLabel>
#include <QSortFilterProxyModel>
#include <QStyledItemDelegate>
#include <QVBoxLayout>

namespace ty::ui {
namespace {

class StepDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        if (const QVariant background = index.data(Qt::BackgroundRole); background.isValid())
            painter->fillRect(option.rect, background.value<QColor>());
        QRectF box = option.rect.adjusted(6, 0, -6, 0);
        auto alignment = static_cast<Qt::Alignment>(index.data(Qt::TextAlignmentRole).toInt());
        if (index.column() == StepTableModel::Share) {
            const double length = (box.width() - 40) * index.data(StepTableModel::barRole).toDouble();
            painter->setRenderHint(QPainter::Antialiasing);
            painter->setPen(Qt::NoPen);
            painter->setBrush(theme().heat);
            if (length > 0)
                painter->drawRoundedRect(QRectF(box.left(), box.center().y() - 4.5, std::max(length, 2.0), 9),
                                         2, 2);
            alignment = Qt::AlignRight;
        }
        drawLine(*painter, box, index.data().toString(),
                 index.column() == StepTableModel::Kernel ? monoFont(11) : uiFont(13),
                 index.data(Qt::ForegroundRole).value<QColor>(), alignment,
                 // Imported names are paths, which share their starts.
                 index.data().toString().contains('/') ? Qt::ElideMiddle : Qt::ElideRight);
    }
};

} // namespace

class ProfilePanel::Figures : public QWidget {
public:
    Figures() { setFixedHeight(46); }

    void setResults(const LiveResults& results) {
        const Profile& profile = results.profile;
        const auto measured = [&](const std::string& text) {
            return profile.latency.count > 0 ? toQt(text) : "–";
        };
        // With branches, the median is one path's time and hides the other.
        const bool branches = !profile.branches.empty();
        cells_ = {{{measured(formatDuration(profile.latency.medianNs)), "median run"},
                   {measured(formatDuration(profile.latency.p90Ns)), "90th percentile"},
                   {measured(branches ? formatDuration(profile.latency.meanNs())
                                      : std::format("{:.1f}", profile.flopsPerSecond() / 1e9)),
                    branches ? "mean of all paths" : "GFLOP/s"},
                   {results.plan ? toQt(formatQuantity(
                                       static_cast<double>(results.plan->conditions.memory.total()), "B"))
                                 : "–",
                    "memory"}}};
        update();
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        QRectF cell(0, 0, width() / static_cast<double>(cells_.size()), 26);
        for (const auto& [figure, caption] : cells_) {
            drawLine(painter, cell, figure, uiFont(width() < 440 ? 17 : 20, QFont::Medium), theme().text);
            drawLine(painter, QRectF(cell.left(), 27, cell.width() - 4, 17), caption,
                     uiFont(width() < 440 ? 11 : 12), theme().mutedText);
            cell.translate(cell.width(), 0);
        }
    }

private:
    std::array<std::pair<QString, QString>, 4> cells_;
};

ProfilePanel::ProfilePanel(const Document& document, const LiveRun& live)
    : document_(document),
      live_(live),
      figures_(new Figures),
      history_(new Sparkline),
      caveat_(makeLabel({}, "warning")),
      steps_(new StepTableModel(this)),
      sorted_(new QSortFilterProxyModel(this)),
      table_(new Hinted<QTableView>) {
    setUpTable();
    history_->setToolTip("The median run, moment by moment. An edit shows as a step.");
    caveat_->setObjectName("caveat");
    caveat_->setFont(uiFont(12));
    caveat_->setWordWrap(true);
    auto* top = new QVBoxLayout;
    top->setContentsMargins(6, 0, 12, 0);
    top->addWidget(figures_);
    top->addWidget(history_);
    top->addWidget(caveat_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 12, 2, 2);
    column->setSpacing(4);
    column->addLayout(top);
    column->addWidget(table_);

    connect(&live, &LiveRun::updated, this, &ProfilePanel::refresh);
    connect(&document, &Document::selectionChanged, this, [this] {
        refresh();
        scrollToSelection();
    });
    refresh();
}

void ProfilePanel::setUpTable() {
    sorted_->setSourceModel(steps_);
    sorted_->setSortRole(StepTableModel::sortRole);
    table_->setObjectName("steps");
    table_->setAccessibleName("Steps");
    table_->setModel(sorted_);
    table_->setItemDelegate(new StepDelegate(this));
    table_->setShowGrid(false);
    table_->setTabKeyNavigation(false);
    table_->setSelectionMode(QAbstractItemView::NoSelection); // The document's selection shows instead.
    table_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    table_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    table_->verticalHeader()->hide();
    table_->verticalHeader()->setDefaultSectionSize(26);
    table_->setSortingEnabled(true);
    table_->sortByColumn(StepTableModel::Share, Qt::DescendingOrder);

    QHeaderView* header = table_->horizontalHeader();
    header->setFont(uiFont(12));
    header->setHighlightSections(false);
    header->setSectionResizeMode(QHeaderView::Fixed);
    header->setSectionResizeMode(StepTableModel::Step, QHeaderView::Stretch);

    const auto choose = [this](const QModelIndex& index) {
        if (!index.isValid())
            return;
        if (const NodeId id = steps_->stepAt(sorted_->mapToSource(index).row()).info.nodes.front();
            document_.graph().contains(id))
            emit nodeChosen(id);
    };
    connect(table_, &QTableView::pressed, this, choose);
    connect(table_, &QTableView::activated, this, choose);
}

void ProfilePanel::refresh() {
    figures_->setResults(live_.results());
    std::vector<double> mediansNs;
    for (const Moment& moment : live_.history().moments())
        mediansNs.push_back(moment.latency.medianNs);
    history_->setValues(std::move(mediansNs));
    const bool isPartial = live_.results().profile.latency.count > 0 && live_.runsOnlyInPart();
    caveat_->setText(isPartial ? "Only part of the model runs, and these times cover only that part."
                               : toQt(live_.results().profile.caveat()));
    if (const std::optional<PlanFacts>& plan = live_.results().plan;
        plan && !plan->whyNoBackward.empty() && !isPartial)
        caveat_->setText(toQt("Only the forward pass is timed. " + plan->whyNoBackward));
    caveat_->setVisible(!caveat_->text().isEmpty());
    // Rows stay where they are while the pointer is over them, so that a click hits the row it aimed at.
    sorted_->setDynamicSortFilter(!table_->viewport()->underMouse() || steps_->rowCount() == 0);
    steps_->setProfile(live_.results().profile, document_.selection().nodes);
    table_->setHint(whyNoTimings(document_, live_));
    fitColumns();
}

void ProfilePanel::resizeEvent(QResizeEvent* /*event*/) { fitColumns(); }

void ProfilePanel::fitColumns() {
    const bool isNarrow = width() < 480;
    const Profile& profile = live_.results().profile;
    table_->setColumnHidden(StepTableModel::Ran,
                            isNarrow || (profile.branches.empty() && profile.loops.empty()));
    table_->setColumnWidth(StepTableModel::Kernel, isNarrow ? 126 : 134);
    table_->setColumnWidth(StepTableModel::Ran, 56);
    table_->setColumnWidth(StepTableModel::Median, 68);
    table_->setColumnWidth(StepTableModel::Share, isNarrow ? 72 : 100);
}

void ProfilePanel::scrollToSelection() {
    for (int row = 0; row < sorted_->rowCount() && !table_->viewport()->underMouse(); ++row) {
        if (steps_->isSelected(sorted_->mapToSource(sorted_->index(row, 0)).row())) {
            table_->scrollTo(sorted_->index(row, 0));
            return;
        }
    }
}

QString whyNoTimings(const Document& document, const LiveRun& live) {
    if (document.graph().size() == 0)
        return "Add an Input and a layer, and each step's time appears here.";
    if (!live.results().error.empty())
        return "The model cannot run. Problems says why.";
    if (live.results().plan && live.results().plan->steps.empty())
        return document.analysis().hasErrors() ? "Nothing can run yet. Problems says what is missing."
                                               : "Nothing can run yet. Wire a layer to an Input.";
    return live.isRunning() ? "Measuring…" : "Paused. Run once, or start the live run, to measure it.";
}

} // namespace ty::ui
