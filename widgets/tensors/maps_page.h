#pragma once

#include "widgets/tensors/plane_drawing.h"
#include "widgets/tensors/tensor_page.h"

class QScrollBar;

namespace ty::ui {

/// All of a tensor's planes in a grid that scrolls. Filters with three input channels are in colour.
class MapsPage : public TensorPage {
    Q_OBJECT

public:
    MapsPage();
    DigestWindow wanted() const override;

    /// Where a map is, which may be out of view.
    QRectF boxOf(std::int64_t map) const;

signals:
    void planeChosen(std::int64_t start, int rowAxis, int columnAxis);

protected:
    void adopt(bool keepsPlace) override;
    bool canUse(const TensorDigest& digest) const override;
    QString readingAt(QPointF point) const override;

    void paintEvent(QPaintEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    /// How the tensor divides into maps.
    struct Division {
        int rowAxis = -1; ///< The next one runs across. Negative axes stand for none.
        std::int64_t height = 1;
        std::int64_t width = 1;
        std::int64_t interleaved = 1; ///< With channels last, how many there are.
        int channels = 1;             ///< The planes in one map.
        std::int64_t mapCount = 0;

        std::int64_t startOf(std::int64_t plane) const;
    };

    struct Grid {
        QSizeF map;
        std::int64_t columns = 1;
        std::int64_t fullRows = 1; ///< How many fit in the view.
        double left = 0;
    };

    void divide();
    void arrange();
    QRectF area() const;
    std::int64_t firstMap() const;
    std::int64_t endOfMapsInView() const;
    std::optional<std::int64_t> mapAt(QPointF point) const;

    /// Its first among the digest's planes, if that has it.
    std::optional<std::int64_t> planeOf(std::int64_t map) const;
    void paintMap(QPainter& painter, const Planes& shown, std::int64_t plane, const QRectF& box) const;
    void paintCaption(QPainter& painter) const;

    QAction* channelsLast_;
    QAction* inColour_;
    QAction* ownScales_;
    QScrollBar* scrollBar_;
    Division division_;
    Grid grid_;
};

} // namespace ty::ui
