#pragma once

#include "engine/shrink/jobs.h"
#include "widgets/charts/dot_plot.h"

namespace ty::ui {

/// "round 2: 2.31× as fast, 1.20 MB. It loses …", which says that the search's own samples measured that.
QString describeCandidate(const Candidate& candidate);

/// Plots a search's candidates by score and latency, over the region that meets the budget. A dot's area is
/// its size, and its bar is the loss's confidence interval. One that is too large for the budget is hollow.
class CandidatePlot : public DotPlot {
    Q_OBJECT

public:
    CandidatePlot();

    /// The first candidate is the original.
    void present(const std::vector<Candidate>& candidates, const Budget& budget,
                 std::optional<std::size_t> marked);

    QPolygonF places() const override;

signals:
    void chosen(int candidate);

protected:
    bool isEmpty() const override { return candidates_.empty(); }
    void paint(QPainter& painter) const override;
    QString readingOf(std::size_t dot) const override { return describeCandidate(candidates_.at(dot)); }
    void choose(std::size_t dot) override { emit chosen(static_cast<int>(dot)); }

private:
    double scoreAfter(double points) const { return candidates_.front().verdict.scores[0] - points / 100; }
    std::pair<PlotAxis, PlotAxis> axes() const;
    double radiusOf(const Candidate& candidate) const;
    void paintBudget(QPainter& painter) const;
    void paintDot(QPainter& painter, const Candidate& candidate, QPointF place, const QColor& colour) const;
    void paintLabels(QPainter& painter) const;

    std::vector<Candidate> candidates_;
    Budget budget_;
    std::optional<std::size_t> marked_;
};

} // namespace ty::ui
