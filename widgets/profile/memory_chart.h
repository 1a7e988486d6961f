#pragma once

#include "engine/profile/memory_use.h"
#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// A bar chart of the live bytes during each step of a run. A position is an index into MemoryUse::steps.
class MemoryChart : public Plot {
    Q_OBJECT

public:
    /// Both arguments must outlive the chart. Call setMarks() after either changes.
    MemoryChart(const Profile& profile, const MemoryUse& use);

    /// `listed` is the position whose live results the panel lists. `selected` has a flag for each position.
    void setMarks(std::size_t listed, std::vector<bool> selected);

    QRectF columnOf(std::size_t position) const;
    QString readingAt(QPointF point) const override;

signals:
    void positionChosen(std::size_t position);

protected:
    bool isEmpty() const override { return use_.steps.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QRectF area() const;
    PlotAxis positionAxis() const;
    PlotAxis byteAxis() const;

    /// If several steps share the pixel, returns the step with the most bytes, whose bar is the visible one.
    std::optional<std::size_t> positionAt(QPointF point) const;
    void paintColumns(QPainter& painter) const;
    void paintPeak(QPainter& painter) const;

    const Profile& profile_;
    const MemoryUse& use_;
    std::size_t listed_ = 0;
    std::vector<bool> selected_;
    double topBytes_ = 1;
};

} // namespace ty::ui
