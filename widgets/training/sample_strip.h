#pragma once

#include "widgets/charts/plot.h"
#include "widgets/run/training_run.h"

namespace ty::ui {

/// Shows as many of the test's samples as fit in a row.
class SampleStrip : public Plot {
    Q_OBJECT

public:
    explicit SampleStrip(const TrainingRun& training);

    QString readingAt(QPointF point) const override;

signals:
    /// A card was clicked. `samples` are those of all the cards, and `shown` is its place among them.
    void chosen(const std::vector<std::int64_t>& samples, std::int64_t shown);

protected:
    bool isEmpty() const override { return cards().empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;

private:
    const std::vector<SampleCard>& cards() const { return training_.store().training().cards; }
    int pitch() const;
    int shownCount() const;
    std::optional<int> placeAt(QPointF point) const;

    const TrainingRun& training_;
};

} // namespace ty::ui
