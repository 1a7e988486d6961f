#include "widgets/profile/roofline_chart.h"

#include "engine/core/text.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"
#include "widgets/profile/bound_mark.h"
#include "widgets/profile/step_details.h"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>
#include <unordered_set>

namespace ty::ui {
namespace {

constexpr double smallestMarkRadius = 2.2;
constexpr double largestMarkRadius = 8;

/// Leaves room above the compute ceiling for its label.
constexpr double roofHeadroom = 2.5;

QPen ceilingPen(bool isMain) {
    return {isMain ? theme().wire : theme().strongLine, isMain ? 1.5 : 1,
            isMain ? Qt::SolidLine : Qt::DashLine};
}

} // namespace

void RooflineChart::Decades::include(double value) {
    if (!std::isfinite(value) || value <= 0)
        return;
    const double below = std::pow(10, std::floor(std::log10(value)));
    low = std::min(low, below);
    high = std::max(high, 10 * below);
}

QPointF RooflineChart::Frame::placeOf(const Mark& mark) const {
    if (mark.hasFlops())
        return {intensity.pixelOf(mark.point.flopsPerByte), speed.pixelOf(mark.point.flopsPerSecond)};
    return {traffic.pixelOf(mark.point.bytesPerSecond), strip.center().y()};
}

RooflineChart::RooflineChart(const Profile& profile) : profile_(profile) {
    setObjectName("roofline");
    setAccessibleName("Roofline");
    setFocusPolicy(Qt::StrongFocus);
    setMinimumHeight(150);
}

void RooflineChart::place(const std::optional<Ceilings>& ceilings, bool isNewPlan) {
    marks_.clear();
    if (isNewPlan)
        intensities_ = speeds_ = traffics_ = {};
    if (ceilings && !profile_.steps.empty()) {
        ceilings_ = *ceilings;
        const double largestShare = std::ranges::max_element(profile_.steps, {}, &StepProfile::share)->share;
        for (std::size_t step = 0; step < profile_.steps.size() && largestShare > 0; ++step) {
            const double radius = largestMarkRadius * std::sqrt(profile_.steps[step].share / largestShare);
            if (const std::optional<RooflinePoint> point = rooflinePointOf(ceilings_, profile_.steps[step]))
                marks_.push_back({step, *point, std::max(radius, smallestMarkRadius)});
        }
    }
    std::ranges::stable_sort(marks_, std::greater(),
                             [this](const Mark& mark) { return profile_.steps[mark.step].share; });
    for (const Mark& mark : marks_) {
        intensities_.include(mark.point.flopsPerByte);
        speeds_.include(mark.point.flopsPerSecond);
        traffics_.include(mark.hasFlops() ? 0 : mark.point.bytesPerSecond);
    }
    speeds_.include(ceilings_.flopsPerSecond / 10);
    speeds_.include(ceilings_.flopsPerSecond * roofHeadroom);
    for (const BandwidthCeiling& bandwidth : ceilings_.bandwidths) {
        const double ridge = ceilings_.flopsPerSecond / bandwidth.bytesPerSecond;
        intensities_.include(ridge / 2);
        intensities_.include(ridge * 2);
        traffics_.include(bandwidth.bytesPerSecond);
    }
    redraw();
}

void RooflineChart::setSelection(std::set<std::size_t> steps, std::optional<std::size_t> labelled) {
    selected_ = std::move(steps);
    labelled_ = labelled;
    update();
}

RooflineChart::Frame RooflineChart::frame() const {
    constexpr double left = 76;
    constexpr double axisHeight = 20;
    constexpr double stripHeight = 18;
    const bool hasStrip = !std::ranges::all_of(marks_, &Mark::hasFlops);
    const double right = width() - 6;
    const QRectF strip(left, height() - axisHeight + 3 - stripHeight, right - left,
                       hasStrip ? stripHeight : 0);
    const QRectF roof(QPointF(left, 8), QPointF(right, (hasStrip ? strip.top() - 2 : height()) - axisHeight));
    // The top need not be a power of ten: most of a decade above the ceiling would be empty.
    double fastest = ceilings_.flopsPerSecond * roofHeadroom;
    for (const Mark& mark : marks_)
        fastest = mark.point.flopsPerSecond > fastest ? speeds_.high : fastest;
    return {roof,
            strip,
            {intensities_.low, intensities_.high, left, right, true},
            {speeds_.low, fastest, roof.bottom(), roof.top(), true},
            {traffics_.low, traffics_.high, left, right, true}};
}

const RooflineChart::Mark* RooflineChart::markOf(std::optional<std::size_t> step) const {
    const auto found = std::ranges::find_if(marks_, [&](const Mark& mark) { return mark.step == step; });
    return found == marks_.end() ? nullptr : &*found;
}

std::optional<QPointF> RooflineChart::placeOf(std::size_t step) const {
    const Mark* mark = markOf(step);
    return mark ? std::optional(frame().placeOf(*mark)) : std::nullopt;
}

const RooflineChart::Mark* RooflineChart::markAt(QPointF point) const {
    constexpr double reach = 4;
    const Frame shown = frame();
    const Mark* nearest = nullptr;
    double least = std::numeric_limits<double>::infinity();
    for (const Mark& mark : marks_) {
        if (const double distance = QLineF(point, shown.placeOf(mark)).length();
            distance <= mark.radius + reach && distance < least) {
            nearest = &mark;
            least = distance;
        }
    }
    return nearest;
}

QString RooflineChart::readingAt(QPointF point) const {
    if (const Mark* mark = markAt(point)) {
        const QString whole = detailsOf(profile_.steps[mark->step], ceilings_).whole();
        return mark->hasFlops()
                   ? QString(whole + toQt(std::format("\n{:.3g} FLOPs a byte", mark->point.flopsPerByte)))
                   : whole;
    }
    if (frame().strip.contains(point))
        return "Steps that have no FLOPs, by the bytes that they move in a second.\nThe lines are the "
               "bandwidths.";
    return {};
}

void RooflineChart::paint(QPainter& painter) const {
    const Frame shown = frame();
    drawLeftAxis(painter, shown.roof, shown.speed, [](double speed) { return formatTick(speed, "FLOP/s"); });
    drawBottomAxis(painter, shown.roof, shown.intensity,
                   [](double intensity) { return QString::number(intensity); });
    drawLine(painter, QRectF(0, shown.roof.bottom() + 8, shown.roof.left() - 12, 12), "FLOP/byte", uiFont(11),
             theme().mutedText, Qt::AlignRight);
    if (!shown.strip.isEmpty())
        paintStrip(painter, shown);
    painter.setRenderHint(QPainter::Antialiasing);
    paintRoof(painter, shown);
    paintMarks(painter, shown);
    if (const Mark* mark = markOf(labelled_))
        paintLabel(painter, shown, *mark);
}

void RooflineChart::paintRoof(QPainter& painter, const Frame& frame) const {
    const double top = frame.speed.pixelOf(ceilings_.flopsPerSecond);
    double roofStart = frame.roof.right();
    for (const BandwidthCeiling& bandwidth : ceilings_.bandwidths) {
        // A bandwidth line runs from the left or bottom edge of the plot up to the ridge point.
        const double entry = std::max(frame.intensity.low, frame.speed.low / bandwidth.bytesPerSecond);
        const QLineF slope(frame.intensity.pixelOf(entry),
                           frame.speed.pixelOf(entry * bandwidth.bytesPerSecond),
                           frame.intensity.pixelOf(ceilings_.flopsPerSecond / bandwidth.bytesPerSecond), top);
        const bool isMain = &bandwidth == &ceilings_.bandwidths.front();
        roofStart = std::min(roofStart, slope.x2());
        painter.setPen(ceilingPen(isMain));
        painter.drawLine(slope);

        // Only the first and last bandwidths have room for a label. The panel's tooltip lists them all.
        if (!isMain && &bandwidth != &ceilings_.bandwidths.back())
            continue;
        painter.save();
        painter.translate(slope.p1());
        painter.rotate(-slope.angle());
        drawLine(painter, QRectF(isMain ? 12 : 16, isMain ? 1 : -15, slope.length() - 16, 14),
                 toQt(bandwidth.level + " " + formatQuantity(bandwidth.bytesPerSecond, "B/s")), uiFont(11),
                 theme().mutedText);
        painter.restore();
    }
    painter.setPen(ceilingPen(true));
    painter.drawLine(QPointF(roofStart, top), QPointF(frame.roof.right(), top));
    drawLine(painter, QRectF(frame.roof.left(), top - 16, frame.roof.width() - 2, 14),
             toQt("compute " + formatQuantity(ceilings_.flopsPerSecond, "FLOP/s")), uiFont(11),
             theme().mutedText, Qt::AlignRight);
}

void RooflineChart::paintStrip(QPainter& painter, const Frame& frame) const {
    painter.fillRect(frame.strip, mix(theme().panel, theme().line, 0.3));
    drawBottomAxis(painter, frame.strip, frame.traffic,
                   [](double traffic) { return formatTick(traffic, "B/s"); });
    drawLine(painter, QRectF(0, frame.strip.top(), frame.strip.left() - 12, frame.strip.height()), "No FLOPs",
             uiFont(11), theme().mutedText, Qt::AlignRight);
    for (const BandwidthCeiling& bandwidth : ceilings_.bandwidths) {
        const double x = frame.traffic.pixelOf(bandwidth.bytesPerSecond);
        painter.setPen(ceilingPen(&bandwidth == &ceilings_.bandwidths.front()));
        painter.drawLine(QPointF(x, frame.strip.top()), QPointF(x, frame.strip.bottom()));
    }
}

void RooflineChart::paintMarks(QPainter& painter, const Frame& frame) const {
    // A deep model has many marks at nearly the same point, so only one of each kind is drawn per 3-pixel
    // cell.
    std::unordered_set<std::int64_t> cells;
    const auto isFirstIn = [&](QPointF place, int layer) {
        return cells.insert((std::llround(place.x() / 3) << 32) + (std::llround(place.y() / 3) << 2) + layer)
            .second;
    };
    for (const Mark& mark : marks_) {
        if (const QPointF place = frame.placeOf(mark); isFirstIn(place, static_cast<int>(mark.point.bound)))
            drawBoundMark(painter, place, mark.radius, mark.point.bound);
    }
    const Mark* hovered = pointer() ? markAt(pointer().value_or(QPointF())) : nullptr;
    painter.setPen(QPen(theme().text, 1.2));
    painter.setBrush(Qt::NoBrush);
    for (const Mark& mark : marks_) {
        if ((&mark == hovered || selected_.contains(mark.step)) && isFirstIn(frame.placeOf(mark), 3))
            painter.drawEllipse(frame.placeOf(mark), mark.radius + 3, mark.radius + 3);
    }
}

/// Puts the label in the bottom right corner, where few steps fall, with a line to the mark.
void RooflineChart::paintLabel(QPainter& painter, const Frame& frame, const Mark& mark) const {
    const QString title = toQt(profile_.steps[mark.step].info.shortTitle());
    const QString verdict = toQt(std::format("bound by {}, at ", nameOf(mark.point.bound))) +
                            formatPercent(mark.point.efficiency);
    const QFont font = uiFont(11);
    const QFontMetricsF metrics(font);
    const QSizeF size(
        std::min(std::max(metrics.horizontalAdvance(title), metrics.horizontalAdvance(verdict)) + 14,
                 frame.roof.width() * 0.6),
        33);
    const QPointF place = frame.placeOf(mark);
    QRectF box(frame.roof.bottomRight() - QPointF(size.width() + 4, size.height() + 4), size);
    if (box.adjusted(-14, -14, 14, 14).contains(place))
        box.moveTopLeft(frame.roof.topLeft() + QPointF(4, 0));
    QLineF leader({std::clamp(place.x(), box.left() + 6, box.right() - 6),
                   std::clamp(place.y(), box.top(), box.bottom())},
                  place);
    leader.setLength(leader.length() - mark.radius - 3);
    painter.setPen(QPen(theme().faintText, 1));
    painter.drawLine(leader);
    painter.setPen(theme().strongLine);
    painter.setBrush(theme().control);
    painter.drawRoundedRect(box, 4, 4);
    const QRectF line(box.left() + 7, box.top() + 2, box.width() - 13, 15);
    drawStepTitle(painter, line, title, font, theme().text);
    drawLine(painter, line.translated(0, 14), verdict, font, theme().mutedText);
}

void RooflineChart::mousePressEvent(QMouseEvent* event) {
    if (const Mark* mark = event->button() == Qt::LeftButton ? markAt(event->position()) : nullptr)
        emit stepChosen(mark->step);
}

/// The arrow keys go through the steps in order of decreasing share of the time.
void RooflineChart::keyPressEvent(QKeyEvent* event) {
    const bool goesOn = event->key() == Qt::Key_Right || event->key() == Qt::Key_Down;
    if (isEmpty() || (!goesOn && event->key() != Qt::Key_Left && event->key() != Qt::Key_Up)) {
        Plot::keyPressEvent(event);
        return;
    }
    const Mark* current = markOf(labelled_);
    const std::ptrdiff_t next = current ? current - marks_.data() + (goesOn ? 1 : -1) : 0;
    emit stepChosen(marks_[std::clamp<std::ptrdiff_t>(next, 0, std::ssize(marks_) - 1)].step);
}

} // namespace ty::ui
