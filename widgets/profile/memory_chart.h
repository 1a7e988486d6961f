#pragma once

#include "engine/profile/memory_use.h"
#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// The live bytes during each step of a run, in order. Positions count along MemoryUse::steps.
class MemoryChart : public Plot {
    Q_OBJECT

public:
    /// It reads both for as long as it lives. After a change of either, call setMarks().
    MemoryChart(const Profile& profile, const MemoryUse& use);

    /// `listed` is the position whose results are listed.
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

    /// Of the steps that share the pixel, the one with the most bytes: it is the one that shows.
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
