#include "widgets/profile/sizes_panel.h"

#include "widgets/canvas/size_range_bar.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"
#include "widgets/profile/figure_row.h"
#include "widgets/profile/size_chart.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {

SizesPanel::SizesPanel(const Document& document, const LiveRun& live)
    : LiveView(document, live),
      figures_(new FigureRow),
      axisChooser_(new QComboBox),
      chart_(new SizeChart),
      hint_(makeWrappingLabel("sizesHint", "muted", 13)),
      chartPage_(new QWidget),
      emptyPage_(makeEmptyPage()) {
    figures_->setObjectName("sizeFigures");
    axisChooser_->setObjectName("sizeAxis");
    axisChooser_->setAccessibleName("The size that is plotted");
    axisChooser_->setFont(uiFont(12));
    axisChooser_->setFixedHeight(23);
    axisChooser_->setSizePolicy(QSizePolicy::Ignored,
                                QSizePolicy::Fixed); // A long name must not widen the dock.

    auto* page = new QVBoxLayout(chartPage_);
    page->setContentsMargins({});
    page->setSpacing(5);
    page->addWidget(figures_);
    page->addWidget(axisChooser_);
    page->addWidget(chart_, 1);
    page->addWidget(new SizeRangeBar(live.store()));
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(14, 7, 12, 6);
    column->addWidget(chartPage_);
    column->addWidget(emptyPage_);
    chartPage_->hide();

    connect(chart_, &SizeChart::rangeChosen, &live.store(), &ResultStore::setSizeRange);
    connect(axisChooser_, &QComboBox::activated, this, [this] {
        this->live().store().setSizeRange(std::nullopt);
        showResults(false);
    });
}

QWidget* SizesPanel::makeEmptyPage() {
    hint_->setAlignment(Qt::AlignCenter);
    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    for (const bool isFolder : {true, false}) {
        QToolButton* button = isFolder ? makeViewButton("Choose a folder…", "chooseDataFolder",
                                                        "Runs the model live on a folder of samples")
                                       : makeViewButton("Choose a file…", "chooseDataFile",
                                                        "Runs the model live on the samples in one file");
        connect(button, &QToolButton::clicked, this, [this, isFolder] { emit dataWanted(isFolder); });
        buttons->addWidget(button);
    }
    buttons->addStretch();
    auto* page = new QWidget;
    auto* column = new QVBoxLayout(page);
    column->setSpacing(10);
    column->addStretch();
    column->addWidget(hint_);
    column->addLayout(buttons);
    column->addStretch();
    return page;
}

void SizesPanel::showResults(bool /*isNewPlan*/) {
    const ResultStore& store = live().store();
    const Profile& whole = store.live().wholeProfile();
    const std::vector<DimSizes> dims = dimsOfEach(document().graph(), whole.sizes);
    const std::vector<SizeAxis> axes = sizeAxesOf(dims);
    const bool hasPlot =
        !axes.empty() && whole.latency.count > 0 && (whole.sizes.size() > 1 || whole.paddingShare() > 0);
    (hasPlot ? emptyPage_ : chartPage_)->hide();
    (hasPlot ? chartPage_ : emptyPage_)->show();
    if (!hasPlot) {
        hint_->setText(whyEmpty());
        emptyPage_->setEnabled(!live().followsTraining());
        return;
    }
    offerAxes(axes);
    const SizeAxis& axis = axes_.at(axisChooser_->currentIndex());
    std::vector<double> places(dims.size());
    std::ranges::transform(dims, places.begin(), [&](const DimSizes& sizes) { return axis.sizeIn(sizes); });
    chart_->setContent({.plot = {whole.sizes, places},
                        .axis = axis,
                        .range = store.sizeRange(),
                        .shownSize = store.sampleDims().empty()
                                         ? std::nullopt
                                         : std::optional(axis.sizeIn(store.sampleDims())),
                        .offersRanges = store.canFilterBySize()});
    showFigures(places);
}

void SizesPanel::offerAxes(const std::vector<SizeAxis>& axes) {
    if (std::exchange(axes_, axes) != axes) {
        axisChooser_->clear();
        for (const SizeAxis& axis : axes)
            axisChooser_->addItem(toQt("Against " + axis.title()));
    }
    axisChooser_->setVisible(axes.size() > 1);
}

void SizesPanel::showFigures(const std::vector<double>& places) {
    const std::optional<SizeRange>& range = live().store().sizeRange();
    const std::vector<SizeProfile>& sizes = live().store().live().wholeProfile().sizes;
    Padding padding;
    std::int64_t count = 0;
    for (std::size_t index = 0; index < sizes.size(); ++index) {
        if (range && !range->contains(places[index]))
            continue;
        padding.add(sizes[index].padding);
        ++count;
    }
    const Summary& latency = profile().latency;
    const auto measured = [&](double durationNs) {
        return durationNs > 0 ? toQt(formatDuration(durationNs)) : "–";
    };
    figures_->setFigures(
        {{measured(latency.medianNs), "median run", "Of the latest runs without step timers"},
         {measured(latency.p99Ns), "99th percentile",
          "All but one in a hundred of the latest runs were faster"},
         {toQt(formatCount(count)),
          range        ? toQt("of " + formatCount(std::ssize(sizes), "size"))
          : count == 1 ? "size"
                       : "sizes",
          "The sets of input sizes among the samples. One compiled model runs them all."},
         {padding.padded > 0 ? formatPercent(padding.share()) : "none", "wasted on padding",
          "The share of the input that only fills a batch up to its longest sample, or that a mask switches "
          "off"}});
}

QString SizesPanel::whyEmpty() const {
    const LiveResults& results = live().store().live();
    const Profile& whole = results.wholeProfile();
    if (whole.latency.count > 0 && !whole.sizes.empty())
        return toQt(std::format(
            "Every sample has the same sizes: {}.\nChoose data of mixed sizes to plot latency against size.",
            describe(whole.sizes.front().shapes)));
    if (live().settings().data.path.empty() || live().followsTraining())
        return "Choose data, such as a folder with an .npz file for each sample, or drop it on the window. "
               "The "
               "live run then goes through it, and each sample's latency is plotted against its size.";
    return results.error.empty() ? whyNoTimings() : toQt(results.error);
}

} // namespace ty::ui
