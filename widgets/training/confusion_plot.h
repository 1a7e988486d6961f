#pragma once

#include "widgets/charts/plot.h"
#include "widgets/run/training_run.h"

namespace ty::ui {

/// The confusion matrix of the latest test, with a row for each true class and a column for each predicted
/// class. If there are many classes, it shows only the most confused ones.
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
