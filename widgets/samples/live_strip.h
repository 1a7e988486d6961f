#pragma once

#include "widgets/charts/plot.h"
#include "widgets/run/live_run.h"

namespace ty::ui {

/// A row of cards for the live run's samples, each with what the model made of it. A click shows one on the
/// canvas, and the wheel scrolls.
class LiveStrip : public Plot {
public:
    explicit LiveStrip(LiveRun& live);

    QString readingAt(QPointF point) const override;

    /// The box of the card at this place in view, from 0.
    QRect boxOf(int place) const;

protected:
    bool isEmpty() const override { return inView_.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void resizeEvent(QResizeEvent* /*event*/) override { arrange(); }
    void showEvent(QShowEvent* /*event*/) override { arrange(); }
    void hideEvent(QHideEvent* /*event*/) override { arrange(); }

private:
    void followShownSample();
    void arrange();
    std::optional<std::int64_t> sampleAt(QPointF point) const;
    QString captionOf(std::int64_t sample) const;

    LiveRun& live_;
    SampleList& samples_;
    std::int64_t first_ = 0; ///< The place in the list's order of the first card in view.
    std::int64_t followed_ = -1;
    int cardWidth_;
    std::vector<std::int64_t> inView_;
};

} // namespace ty::ui
