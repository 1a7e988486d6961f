#pragma once

#include "engine/experiments/run_table.h"
#include "widgets/charts/dot_plot.h"

namespace ty::ui {

/// Plots each run's best held-out score against its latency, and joins those on the Pareto front.
class ParetoPlot : public DotPlot {
    Q_OBJECT

public:
    ParetoPlot();

    /// `columns` are those that tell the runs apart. A budget of zero is not drawn.
    void present(const std::vector<RunRecord>& runs, const std::vector<RunColumn>& columns, double budgetNs);
    void mark(std::set<std::string> ids);

    QPointF placeOf(const std::string& id) const;

signals:
    void chosen(const std::string& id);

protected:
    bool isEmpty() const override { return dots_.empty(); }
    void paint(QPainter& painter) const override;
    QPolygonF places() const override;
    QString readingOf(std::size_t dot) const override;
    void choose(std::size_t dot) override;

private:
    struct Dot {
        QString label;
        QString reading;
        QPointF values; ///< The latency and the score.
        bool isOnFront = false;
    };

    std::pair<PlotAxis, PlotAxis> axes() const;
    void paintBudget(QPainter& painter, const PlotAxis& latencies) const;

    std::map<std::string, Dot> dots_; ///< By run.
    std::vector<Texts> fronts_;
    QRectF bounds_;
    bool classifies_ = true;
    double budgetNs_ = 0;
    std::set<std::string> marked_;
};

} // namespace ty::ui
