#pragma once

#include "widgets/tensors/plane_drawing.h"
#include "widgets/tensors/tensor_page.h"

class QScrollBar;

namespace ty::ui {

/// Shows all of a tensor's feature maps or filters in a scrolling grid. Filters with three input channels are
/// in colour.
class MapsPage : public TensorPage {
    Q_OBJECT

public:
    MapsPage();
    DigestWindow wanted() const override;

    /// The map's rectangle in widget coordinates, which may be out of view.
    QRectF boxOf(std::int64_t map) const;

signals:
    void planeChosen(std::int64_t start, int rowAxis, int columnAxis);

protected:
    void applyFacts(bool keepsViewState) override;
    bool canUse(const TensorDigest& digest) const override;
    QString readingAt(QPointF point) const override;

    void paintEvent(QPaintEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    /// How the tensor divides into maps.
    struct MapLayout {
        int rowAxis = -1; ///< The column axis is `rowAxis + 1`. A negative axis means that there is none.
        std::int64_t height = 1;
        std::int64_t width = 1;
        std::int64_t interleaved = 1; ///< The number of channels if they come last, and otherwise 1.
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

    void updateMapLayout();
    void arrange();
    QRectF area() const;
    std::int64_t firstMap() const;
    std::int64_t endOfMapsInView() const;
    std::optional<std::int64_t> mapAt(QPointF point) const;

    /// The index of the map's first plane among the digest's planes, or nothing if the digest lacks the map.
    std::optional<std::int64_t> planeOf(std::int64_t map) const;
    void paintMap(QPainter& painter, const Planes& shown, std::int64_t plane, const QRectF& box) const;
    void paintCaption(QPainter& painter) const;

    QAction* channelsLast_;
    QAction* inColour_;
    QAction* ownScales_;
    QScrollBar* scrollBar_;
    MapLayout mapLayout_;
    Grid grid_;
};

} // namespace ty::ui
