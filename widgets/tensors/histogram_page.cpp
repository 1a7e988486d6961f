#include "widgets/tensors/histogram_page.h"

#include "engine/core/text.h"
#include "widgets/charts/histogram.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"

#include <QAction>
#include <QBoxLayout>
#include <QLabel>
#include <QToolButton>

namespace ty::ui {

HistogramPage::HistogramPage()
    : TensorPage("Histogram"),
      histogram_(new Histogram(Histogram::Heights::Linear, true)),
      counts_(makeSmallLabel("counts")),
      controls_(new QWidget) {
    QAction* logarithmic = addOption("Log counts");
    connect(logarithmic, &QAction::toggled, this, [this](bool on) {
        histogram_->setHeights(on ? Histogram::Heights::Logarithmic : Histogram::Heights::Linear);
    });
    connect(histogram_, &Histogram::readingChanged, this, &TensorPage::readingChanged);
    QToolButton* scale = makeSmallButton({}, "Log counts");
    scale->setDefaultAction(logarithmic);

    auto* row = new QHBoxLayout(controls_);
    row->setContentsMargins(0, 0, 0, 0);
    row->setSpacing(4);
    row->addWidget(scale);
    row->addStretch();
    row->addWidget(makeJump("Go to min", &TensorStatistics::smallestAt));
    row->addWidget(makeJump("Go to max", &TensorStatistics::largestAt));
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(0, 0, 0, 0);
    column->setSpacing(4);
    column->addWidget(histogram_, 1);
    column->addWidget(counts_);
}

QToolButton* HistogramPage::makeJump(const QString& text, std::int64_t TensorStatistics::* offset) {
    QAction* jump = addAction(text, this, [this, offset] {
        if (digest() && digest()->statistics.*offset >= 0)
            emit valueWanted(digest()->statistics.*offset);
    });
    QToolButton* button = makeSmallButton({}, text);
    button->setDefaultAction(jump);
    return button;
}

QString HistogramPage::reading() const { return histogram_->reading(); }

void HistogramPage::digestChanged() {
    histogram_->setBins(digest() ? digest()->histogram : Bins());
    if (!digest()) {
        counts_->clear();
        return;
    }
    const TensorStatistics& found = digest()->statistics;
    counts_->setText(
        toQt(digest()->element() == ElementType::String
                 ? "The lengths of " + formatCount(found.count, "string")
                 : std::format("{}    {}    {} NaN    {} infinite", formatCount(found.count, "value"),
                               formatCount(found.zeros, "zero"), formatCount(found.nans),
                               formatCount(found.infinities))));
}

} // namespace ty::ui
