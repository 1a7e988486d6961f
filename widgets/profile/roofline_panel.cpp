#include "widgets/profile/roofline_panel.h"

#include "engine/core/text.h"
#include "widgets/canvas/size_range_bar.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/profile/bound_mark.h"
#include "widgets/profile/roofline_chart.h"
#include "widgets/profile/step_card.h"

#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

namespace ty::ui {
namespace {

/// Says what the marks' shapes and sizes mean.
class BoundLegend : public QWidget {
protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        QRectF room = rect();
        const auto write = [&](const QString& text, const QColor& colour) {
            drawLine(painter, room, text, uiFont(12), colour);
            room.setLeft(room.left() + painter.fontMetrics().horizontalAdvance(text) + 10);
        };
        write("Bound by", theme().mutedText);
        for (const Bound bound : {Bound::Compute, Bound::Memory, Bound::Neither}) {
            drawBoundMark(painter, {room.left() + 4, room.center().y()}, 3.8, bound);
            room.setLeft(room.left() + 12);
            write(toQt(nameOf(bound)), theme().mutedText);
        }
        if (room.width() > 110)
            write("Area is share of time", theme().faintText);
    }
};

QString describeCeilings(const Ceilings& ceilings) {
    std::string text = "Measured with the run's threads:\n" +
                       formatQuantity(ceilings.flopsPerSecond, "FLOP/s") + " of f32 multiply-adds";
    for (const BandwidthCeiling& bandwidth : ceilings.bandwidths)
        text += std::format("\n{} from {}", formatQuantity(bandwidth.bytesPerSecond, "B/s"), bandwidth.level);
    return toQt(text);
}

} // namespace

RooflinePanel::RooflinePanel(const Document& document, const LiveRun& live)
    : LiveView(document, live),
      legend_(new BoundLegend),
      measure_(makeViewButton("Measure again", "measureCeilings",
                              "Measures this machine's ceilings afresh. They are too low if it was busy.")),
      chart_(new RooflineChart(profile())),
      card_(new StepCard) {
    measure_->setFixedHeight(23);
    auto* top = new QHBoxLayout;
    top->setContentsMargins(6, 0, 4, 0);
    top->addWidget(legend_, 1);
    top->addWidget(measure_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 7, 8, 6);
    column->setSpacing(3);
    column->addLayout(top);
    column->addWidget(new SizeRangeBar(live.store()));
    column->addWidget(chart_, 1);
    column->addWidget(card_);

    connect(measure_, &QToolButton::clicked, this, &RooflinePanel::ceilingsWanted);
    connect(chart_, &RooflineChart::stepChosen, this, [this](std::size_t step) {
        clickedStep_ = step;
        choose({profile().steps[step].info.nodes.front()});
        showStep();
    });
}

void RooflinePanel::showResults(bool isNewPlan) {
    const std::optional<Ceilings>& ceilings = live().store().ceilings();
    if (isNewPlan)
        clickedStep_.reset();
    chart_->place(ceilings, isNewPlan);
    if (profile().timedLatency.count == 0)
        chart_->setHint(whyNoTimings());
    else if (live().showsRecording())
        chart_->setHint("This recording holds no ceilings. Run the model to measure this machine's.");
    else
        chart_->setHint(live().isRunning()
                            ? "Measuring this machine's ceilings…"
                            : "Press Measure, and the steps appear under this machine's ceilings.");
    legend_->setToolTip(ceilings ? plainToolTip(describeCeilings(*ceilings)) : QString());
    measure_->setText(!ceilings ? "Measure" : live().isMeasuringCeilings() ? "Measuring…" : "Measure again");
    // This machine's ceilings would say nothing of steps that ran on another.
    measure_->setEnabled(!live().showsRecording() && !profile().steps.empty());
    showStep();
}

void RooflinePanel::showSelection() {
    if (!isChoosing())
        clickedStep_.reset();
    showStep();
}

/// Shows the clicked step, or else the slowest selected step, or else the slowest of all steps.
void RooflinePanel::showStep() {
    const std::vector<StepProfile>& steps = profile().steps;
    std::set<std::size_t> selected;
    std::optional<std::size_t> chosen;
    const auto rankOf = [&](std::size_t step) {
        return std::tuple(step == clickedStep_, selected.contains(step), steps[step].share);
    };
    for (std::size_t step = 0; step < steps.size(); ++step) {
        if (isSelected(steps[step].info))
            selected.insert(step);
        if (rankOf(step) > (chosen ? rankOf(*chosen) : std::tuple(false, false, 0.0)))
            chosen = step;
    }
    card_->setDetails(chosen ? std::optional(detailsOf(steps[*chosen], live().store().ceilings()))
                             : std::nullopt,
                      !selected.empty());
    chart_->setSelection(std::move(selected), chosen);
}

void RooflinePanel::resizeEvent(QResizeEvent* /*event*/) { card_->setCompact(height() < 350); }

} // namespace ty::ui
