#pragma once

#include "engine/profile/history.h"
#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// The latency of recent moments, the newest on the right, with a mark at each edit.
class HistoryChart : public Plot {
    Q_OBJECT

public:
    HistoryChart();

    void setMoments(const std::deque<Moment>& moments);
    QString readingAt(QPointF point) const override;

    /// Counts from the oldest.
    QPointF placeOf(std::size_t moment) const;

signals:
    void momentChosen(qint64 serial);

protected:
    bool isEmpty() const override { return points_.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Point {
        std::int64_t serial = 0;
        Summary latency;
        bool hasBranches = false;
        QString edit;

        /// With branches, the median leaps from one path's time to another's.
        double valueNs() const { return hasBranches ? latency.meanNs() : latency.medianNs; }
    };

    /// The levels on either side of an edit.
    struct Effect {
        std::size_t moment = 0; ///< The first after it.
        double beforeNs = 0;
        double afterNs = 0;
    };

    double levelOf(std::size_t first, std::size_t end) const;
    void findEffects();
    void fitScale();
    PlotAxis momentAxis() const;
    std::size_t momentAt(QPointF point) const;
    void pick(std::size_t moment);
    void paintEdits(QPainter& painter) const;

    std::vector<Point> points_;
    std::vector<Effect> effects_;
    double lowNs_ = 0;
    double highNs_ = 1;
    std::optional<std::int64_t> pickedSerial_;
};

} // namespace ty::ui
