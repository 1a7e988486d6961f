#pragma once

#include "engine/profile/history.h"
#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// Plots the latency of each recent Moment (the runs between two updates of the window), with the newest on
/// the right and a mark at each edit.
class HistoryChart : public Plot {
    Q_OBJECT

public:
    HistoryChart();

    void setMoments(const std::deque<Moment>& moments);
    QString readingAt(QPointF point) const override;

    /// The pixel position of a moment's point. Moment 0 is the oldest.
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

        /// Uses the mean if the model branches, because the median jumps between the times of the paths.
        double valueNs() const { return hasBranches ? latency.meanNs() : latency.medianNs; }
    };

    /// The median latency before and after an edit.
    struct EditEffect {
        std::size_t moment = 0; ///< The index of the first moment after the edit.
        double beforeNs = 0;
        double afterNs = 0;
    };

    double medianNsOf(std::size_t first, std::size_t end) const;
    void findEffects();
    void fitScale();
    PlotAxis momentAxis() const;
    std::size_t momentAt(QPointF point) const;
    void pick(std::size_t moment);
    void paintEdits(QPainter& painter) const;

    std::vector<Point> points_;
    std::vector<EditEffect> effects_;
    double lowNs_ = 0;
    double highNs_ = 1;
    std::optional<std::int64_t> pickedSerial_;
};

} // namespace ty::ui
