#include "widgets/profile/latency_summary.h"

#include "engine/core/text.h"
#include "widgets/common/theme.h"
#include "widgets/profile/figure_row.h"
#include "widgets/profile/figure_table.h"
#include "widgets/profile/history_chart.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QStandardItemModel>

namespace ty::ui {
namespace {

constexpr int pathRowHeight = 15;
constexpr int pathColumnCount = 3;

std::vector<HeadlineFigure> runFigures(const Profile& profile, const std::optional<Ceilings>& ceilings) {
    const auto measured = [&](const std::string& text) {
        return profile.latency.count > 0 ? toQt(text) : "–";
    };
    const HeadlineFigure median{measured(formatDuration(profile.latency.medianNs)), "median run",
                                "Of the latest runs without step timers"};
    const HeadlineFigure p90{measured(formatDuration(profile.latency.p90Ns)), "90th percentile",
                             "Nine in ten of the latest runs were faster"};
    if (profile.hasBranches())
        return {
            {measured(formatDuration(profile.latency.meanNs())), "mean of all paths",
             "Runs take different paths. The median is one path's time, and only the mean speaks for all."},
            median,
            p90};
    const double rate = profile.flopsPerSecond();
    HeadlineFigure speed{measured(std::format("{:.1f}", rate / 1e9)), "GFLOP/s",
                         "The steps' FLOPs over their median times"};
    if (ceilings && rate > 0) {
        const QString reached = formatPercent(reachedFractionOf(*ceilings, profile));
        speed.caption += " · " + reached;
        speed.meaning += ": " + reached + " of this machine's " +
                         toQt(formatQuantity(ceilings->flopsPerSecond, "FLOP/s")) + " ceiling";
    }
    return {median, p90, speed};
}

std::vector<HeadlineFigure> headlineOf(const LiveRun& live) {
    const std::optional<PlanFacts>& plan = live.store().live().plan;
    const RunConditions conditions = plan ? plan->conditions : RunConditions();
    const auto spent = [](std::int64_t durationNs) {
        return durationNs > 0 ? toQt(formatDuration(static_cast<double>(durationNs))) : "–";
    };
    std::vector<HeadlineFigure> figures = runFigures(live.store().live().profile, live.store().ceilings());
    figures.push_back(
        {spent(conditions.compileNs), "compile",
         "Making this plan. It counts in no other figure, and what an earlier plan made is reused.", true});
    figures.push_back({spent(conditions.warmUpNs), "warm-up",
                       toQt(formatCount(conditions.warmUpRuns, "run")) +
                           " in all, before the first that was measured. It counts in no other figure.",
                       true});
    return figures;
}

QString caveatOf(const LiveRun& live) {
    const LiveResults& results = live.store().live();
    if (results.profile.latency.count > 0 && live.store().runsOnlyInPart())
        return "Only part of the model runs, and these times cover only that part.";
    if (results.plan && results.plan->conditions.isPrecisionEmulated)
        return toQt(results.plan->conditions.precisionWarning() + ".");
    if (results.plan && results.plan->conditions.precision != nameOf(live.settings().run.precision))
        return "Training, gradients and the reference back end stay in f32.";
    if (results.plan && !results.plan->whyNoBackward.empty())
        return toQt("Only the forward pass is timed. " + results.plan->whyNoBackward);
    return toQt(results.profile.caveat());
}

} // namespace

LatencySummary::LatencySummary()
    : figures_(new FigureRow),
      history_(new HistoryChart),
      paths_(new QStandardItemModel(0, pathColumnCount, this)),
      pathTable_(new FigureTable("paths", pathRowHeight, 12)),
      caveat_(makeLabel({}, "warning")) {
    figures_->setObjectName("headline");
    history_->setFixedHeight(3 * pathRowHeight);
    pathTable_->setAccessibleName("Paths");
    pathTable_->setModel(paths_);
    pathTable_->setFixedHeight(3 * pathRowHeight);
    pathTable_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    pathTable_->horizontalHeader()->hide();
    pathTable_->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
    pathTable_->setColumnWidth(1, 44);
    pathTable_->setColumnWidth(2, 60);
    pathTable_->hide();
    caveat_->setObjectName("caveat");
    caveat_->setFont(uiFont(12));
    caveat_->setWordWrap(true);

    auto* band = new QHBoxLayout;
    band->addWidget(history_, 1);
    band->addWidget(pathTable_, 1);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(3);
    column->addWidget(figures_);
    column->addLayout(band);
    column->addWidget(caveat_);

    connect(history_, &HistoryChart::momentChosen, this, &LatencySummary::momentChosen);
    const auto choosePath = [this](const QModelIndex& index) {
        std::vector<NodeId> switches;
        std::ranges::transform(routes_.at(index.row()), std::back_inserter(switches), &Branch::node);
        emit pathChosen(switches);
    };
    connect(pathTable_, &QTableView::clicked, this, choosePath);
    connect(pathTable_, &QTableView::activated, this, choosePath);
}

void LatencySummary::showResults(const LiveRun& live) {
    figures_->setFigures(headlineOf(live));
    history_->setMoments(live.store().history().moments());
    showPaths(live.store().live().profile);
    caveat_->setText(caveatOf(live));
    caveat_->setVisible(!caveat_->text().isEmpty());
}

void LatencySummary::showPaths(const Profile& profile) {
    // The table keeps its visibility until an edited model has run, so that the chart beside it does not
    // resize.
    if (profile.latency.count > 0)
        pathTable_->setVisible(!profile.routes.empty());
    routes_.clear();
    paths_->setRowCount(static_cast<int>(profile.routes.size()));
    for (const auto& [route, title, latency] : profile.routes) {
        const QString share =
            formatPercent(static_cast<double>(latency.count) /
                          static_cast<double>(std::max<std::int64_t>(profile.latency.count, 1)));
        const QString toolTip = plainToolTip(toQt(
            std::format("{}\n{} of the runs took this path: median {}, p90 {}", title, share.toStdString(),
                        formatDuration(latency.medianNs), formatDuration(latency.p90Ns))));
        const QStringList cells{toQt(title), share, toQt(formatDuration(latency.medianNs))};
        for (int column = 0; column < pathColumnCount; ++column) {
            paths_->setItemData(
                paths_->index(static_cast<int>(routes_.size()), column),
                {{Qt::DisplayRole, cells[column]},
                 {Qt::ToolTipRole, toolTip},
                 {Qt::TextAlignmentRole, static_cast<int>(Qt::AlignRight)},
                 {FigureTable::ToneRole, static_cast<int>(column == 2 ? CellTone::Plain : CellTone::Muted)}});
        }
        routes_.push_back(route);
    }
}

} // namespace ty::ui
