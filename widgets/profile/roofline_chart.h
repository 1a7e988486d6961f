#pragma once

#include "engine/profile/roofline.h"
#include "widgets/charts/plot.h"
#include "widgets/charts/plot_axis.h"

namespace ty::ui {

/// A roofline plot with a mark for each step, at its arithmetic intensity (FLOP/byte) and speed (FLOP/s).
/// Logarithmic axes have no zero, so steps without FLOPs go in a separate strip, placed by bytes per second.
class RooflineChart : public Plot {
    Q_OBJECT

public:
    /// `profile` must outlive the chart. Call place() after it changes.
    explicit RooflineChart(const Profile& profile);

    /// Recomputes the marks. Until the plan changes the axes only grow, so that noise does not make them
    /// jitter.
    void place(const std::optional<Ceilings>& ceilings, bool isNewPlan);

    /// Draws a ring around each of `steps`, and labels the step `labelled` with its name and what bounds it.
    void setSelection(std::set<std::size_t> steps, std::optional<std::size_t> labelled);

    /// The pixel position of the step's mark, or nothing if the step has no mark.
    std::optional<QPointF> placeOf(std::size_t step) const;
    QString readingAt(QPointF point) const override;

signals:
    void stepChosen(std::size_t step);

protected:
    bool isEmpty() const override { return marks_.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    struct Mark {
        std::size_t step = 0;
        RooflinePoint point;
        double radius = 0;

        bool hasFlops() const { return point.flopsPerByte > 0; }
    };

    /// An axis range whose ends are whole powers of ten.
    struct Decades {
        double low = std::numeric_limits<double>::infinity();
        double high = 0;

        void include(double value);
    };

    struct Frame {
        QRectF roof;
        QRectF strip;
        PlotAxis intensity;
        PlotAxis speed;
        PlotAxis traffic;

        QPointF placeOf(const Mark& mark) const;
    };

    Frame frame() const;
    const Mark* markOf(std::optional<std::size_t> step) const;
    const Mark* markAt(QPointF point) const;
    void paintRoof(QPainter& painter, const Frame& frame) const;
    void paintStrip(QPainter& painter, const Frame& frame) const;
    void paintMarks(QPainter& painter, const Frame& frame) const;
    void paintLabel(QPainter& painter, const Frame& frame, const Mark& mark) const;

    const Profile& profile_;
    Ceilings ceilings_;
    std::vector<Mark> marks_; ///< Largest first, so that none hides a smaller one.
    Decades intensities_;
    Decades speeds_;
    Decades traffics_;
    std::set<std::size_t> selected_;
    std::optional<std::size_t> labelled_;
};

} // namespace ty::ui
