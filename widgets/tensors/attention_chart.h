#pragma once

#include "engine/core/text.h"
#include "engine/inspect/tensor_planes.h"
#include "widgets/charts/plot.h"

#include <QImage>

namespace ty::ui {

/// Draws one attention: a small map for each head, and the chosen head's large. A map has a row for each
/// query and a column for each key, or it lays one query's weights over the picture.
class AttentionChart : public Plot {
    Q_OBJECT

public:
    /// The keys that are patches of a picture, in rows, after some that are not.
    struct Patches {
        std::int64_t rows = 0;
        std::int64_t columns = 0;
        std::int64_t first = 0;
        QImage picture;
    };

    struct Content {
        /// Heads × queries × keys. With `patches`, only the chosen query's row.
        std::optional<Planes> weights;
        std::int64_t queryCount = 0;
        Texts queries; ///< Empty, or a text for each.
        Texts keys;
        std::optional<Patches> patches;
    };

    AttentionChart();

    void present(Content content);
    const Content& content() const { return content_; }
    std::int64_t head() const { return std::min(head_, headCount() - 1); }
    std::int64_t query() const { return query_; }
    QRectF boxOfHead(std::int64_t head) const;
    QRectF largeBox() const;
    QString readingAt(QPointF point) const override;

signals:
    void queryChosen();

protected:
    bool isEmpty() const override { return maps_.empty(); }
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    std::int64_t headCount() const { return std::ssize(maps_); }
    std::optional<QPoint> cellAt(QPointF point) const;
    double weightAt(std::int64_t head, QPoint cell) const;
    QImage mapOf(std::int64_t head, QSize cells) const;
    void paintMap(QPainter& painter, std::int64_t head, const QRectF& box) const;
    void paintTokens(QPainter& painter) const;
    void chooseQuery(std::int64_t query);

    Content content_;
    std::vector<QImage> maps_; ///< For each head, with a pixel for each cell or patch.
    std::int64_t head_ = 0;
    std::int64_t query_ = 0;
};

} // namespace ty::ui
