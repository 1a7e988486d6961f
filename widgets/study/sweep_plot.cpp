#include "widgets/study/sweep_plot.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QMouseEvent>
#include <QPainter>

namespace ty::ui {

SweepPlot::SweepPlot(Figure figure) : figure_(figure) {
    constexpr std::array names{"Latency", "Samples a second", "Accuracy"};
    setAccessibleName(names.at(static_cast<std::size_t>(figure)));
    setMinimumHeight(100);
    hide();
}

void SweepPlot::present(const std::vector<SweepPoint>& points) {
    labels_.clear();
    dots_.clear();
    for (std::size_t at = 0; at < points.size(); ++at) {
        const SweepPoint& point = points[at];
        labels_ << toQt(join(point.values, ", "));
        if (point.latenciesNs.empty())
            continue;
        const auto [fastestNs, slowestNs] = std::ranges::minmax(point.latenciesNs);
        const double samplesNs = point.samplesPerSecond() * point.latencyNs();
        if (figure_ == Figure::Latency)
            dots_.push_back({at, point.latencyNs(), fastestNs, slowestNs});
        else if (figure_ == Figure::Throughput)
            dots_.push_back({at, point.samplesPerSecond(), samplesNs / slowestNs, samplesNs / fastestNs});
        else if (point.accuracy)
            dots_.push_back({at, *point.accuracy, *point.accuracy, *point.accuracy});
    }
    setVisible(!dots_.empty());
    redraw();
}

void SweepPlot::mark(std::optional<std::size_t> point) {
    marked_ = point;
    redraw();
}

double SweepPlot::placeOf(std::size_t point) const {
    return area().left() +
           area().width() * (static_cast<double>(point) + 0.5) / static_cast<double>(labels_.size());
}

QString SweepPlot::textOf(double value) const {
    if (figure_ == Figure::Accuracy)
        return QString::number(100 * value, 'g', 4) + "%";
    return figure_ == Figure::Latency ? toQt(formatDuration(value)) : toQt(formatRate(value));
}

void SweepPlot::paint(QPainter& painter) const {
    PlotAxis values{0, 1.05 * std::ranges::max(dots_, {}, &Dot::high).high, area().bottom(), area().top()};
    if (figure_ == Figure::Accuracy) {
        values.low = std::max(std::ranges::min(dots_, {}, &Dot::low).low - 0.01, 0.0);
        values.high = std::min(std::ranges::max(dots_, {}, &Dot::high).high + 0.01, 1.0);
    }
    drawLeftAxis(painter, area(), values, [this](double value) {
        return figure_ == Figure::Latency ? formatTick(value / 1e9, "s") : textOf(value);
    });
    drawLine(painter, QRectF(4, 2, width(), 18), accessibleName(), uiFont(12, QFont::Medium), theme().text);
    const double pitch = area().width() / static_cast<double>(labels_.size());
    const auto skip = static_cast<qsizetype>(40 / pitch) + 1;
    for (qsizetype at = 0; at < labels_.size(); at += skip) {
        const double room = pitch * static_cast<double>(skip);
        drawLine(painter, QRectF(placeOf(at) - room / 2, area().bottom() + 3, room, 16), labels_[at],
                 uiFont(11), theme().mutedText, Qt::AlignHCenter);
    }
    painter.setRenderHint(QPainter::Antialiasing);
    QPolygonF line;
    for (const Dot& dot : dots_)
        line << QPointF(placeOf(dot.point), values.pixelOf(dot.value));
    painter.setPen(QPen(theme().accent, 1.4));
    painter.drawPolyline(line);
    for (qsizetype at = 0; const Dot& dot : dots_) {
        const QPointF centre = line[at++];
        const QColor colour = dot.point == marked_ ? theme().heat : theme().accent;
        painter.setPen(colour);
        painter.drawLine(QPointF(centre.x(), values.pixelOf(dot.low)),
                         QPointF(centre.x(), values.pixelOf(dot.high)));
        painter.setBrush(colour);
        painter.drawEllipse(centre, 3, 3);
    }
}

const SweepPlot::Dot* SweepPlot::dotNear(QPointF point) const {
    const auto nearest = std::ranges::min_element(
        dots_, {}, [&](const Dot& dot) { return std::abs(placeOf(dot.point) - point.x()); });
    return nearest == dots_.end() || point.x() < area().left() ? nullptr : &*nearest;
}

QString SweepPlot::readingAt(QPointF point) const {
    const Dot* dot = dotNear(point);
    return dot ? labels_[static_cast<qsizetype>(dot->point)] + ": " + textOf(dot->value) : "";
}

void SweepPlot::mousePressEvent(QMouseEvent* event) {
    if (const Dot* dot = dotNear(event->position()))
        emit chosen(static_cast<int>(dot->point));
}

} // namespace ty::ui
