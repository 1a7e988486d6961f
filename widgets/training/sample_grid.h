#pragma once

#include "widgets/charts/plot.h"
#include "widgets/run/training_run.h"

namespace ty::ui {

/// A grid that counts test samples, with a row for each class. A click on a cell asks for its samples.
class SampleGrid : public Plot {
    Q_OBJECT

public:
    QString readingAt(QPointF point) const override;
    QRectF boxOf(int row, int column) const;

signals:
    void chosen(const QString& title, const std::vector<std::int64_t>& samples);

protected:
    struct Cell {
        QString text;
        QString title;       ///< What it counts, for its tooltip and its samples.
        bool isBad = false;  ///< It is tinted as a mistake.
        double strength = 0; ///< From 0 to 1.
        std::vector<std::int64_t> samples;
    };

    struct Contents {
        QString corner;
        QStringList rows;
        QStringList columns;
        std::vector<Cell> cells; ///< Row by row.
    };

    static constexpr std::size_t mostClassesShown = 16;

    explicit SampleGrid(const TrainingRun& training);

    const TrainingResults& results() const { return training_.store().training(); }
    QString nameOfClass(std::int64_t number) const;
    static QString countText(std::int64_t count);

    void present(Contents contents);

    bool isEmpty() const override { return contents_.cells.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void choose(QPoint cell);
    std::optional<QPoint> cellAt(QPointF point) const;
    const Cell& contentsOf(QPoint cell) const;

    const TrainingRun& training_;
    Contents contents_;
    std::optional<QPoint> chosen_;
};

} // namespace ty::ui
