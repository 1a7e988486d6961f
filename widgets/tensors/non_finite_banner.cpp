#include "widgets/tensors/non_finite_banner.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QToolButton>

namespace ty::ui {

NonFiniteBanner::NonFiniteBanner()
    : counts_(makeSmallLabel("nonFinite", "error")),
      firstNan_(makeSmallButton("First NaN", "Go to the first NaN")),
      firstInfinity_(makeSmallButton("First ∞", "Go to the first infinity")) {
    counts_->setFont(uiFont(12, QFont::Medium));
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(8, 2, 2, 2);
    row->setSpacing(4);
    row->addWidget(counts_, 1);
    row->addWidget(firstNan_);
    row->addWidget(firstInfinity_);
    connect(firstNan_, &QToolButton::clicked, this, [this] { emit revealWanted(statistics_.firstNanAt); });
    connect(firstInfinity_, &QToolButton::clicked, this,
            [this] { emit revealWanted(statistics_.firstInfinityAt); });
    hide();
}

void NonFiniteBanner::setStatistics(const TensorStatistics& statistics) {
    statistics_ = statistics;
    std::vector<std::string> counts;
    if (statistics.nans > 0)
        counts.push_back(formatCount(statistics.nans) + " NaN");
    if (statistics.infinities > 0)
        counts.push_back(formatCount(statistics.infinities) + " infinite");
    counts_->setText(toQt(join(counts, " and ") + " of " + formatCount(statistics.count, "value")));
    firstNan_->setVisible(statistics.nans > 0);
    firstInfinity_->setVisible(statistics.infinities > 0);
    setVisible(!counts.empty());
}

void NonFiniteBanner::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(mix(theme().panel, theme().error, 0.6));
    painter.setBrush(mix(theme().panel, theme().error, 0.14));
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
}

} // namespace ty::ui
