#pragma once

#include "widgets/charts/plot.h"
#include "widgets/run/training_run.h"

namespace ty::ui {

/// The latest test: a row for each class, and a column for what it was taken for. Of many classes, it has
/// those that are confused most.
class ConfusionPlot : public Plot {
    Q_OBJECT

public:
    explicit ConfusionPlot(const TrainingRun& training);
    QString readingAt(QPointF point) const override;
    QRectF boxOf(int row, int column) const;

signals:
    void chosen(const QString& title, const std::vector<std::int64_t>& samples);

protected:
    bool isEmpty() const override { return classes_.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void follow();
    void choose(QPoint cell);
    std::optional<QPoint> cellAt(QPointF point) const;
    Confusion contentsOf(QPoint cell) const;
    QString titleOf(QPoint cell) const;
    QString nameOf(int index) const;

    const TrainingRun& training_;
    std::map<std::pair<std::int64_t, std::int64_t>, Confusion> cells_;
    std::vector<std::int64_t> classes_;
    std::optional<QPoint> chosen_;
};

} // namespace ty::ui
