#pragma once

#include "widgets/tensors/plane_drawing.h"
#include "widgets/tensors/tensor_page.h"

namespace ty::ui {

class SliceBar;

/// Shows one image of a batch: in colour if it has three or four channels, and otherwise one channel in grey.
class ImagePage : public TensorPage {
public:
    ImagePage();
    QString whyNotShown() const override;
    DigestWindow wanted() const override;
    QWidget* controls() const override;
    bool needsControls() const override;

    /// The rectangle in which the image is drawn, in widget coordinates.
    QRectF frame() const;

protected:
    void applyFacts(bool keepsViewState) override;
    bool canUse(const TensorDigest& digest) const override;
    QString readingAt(QPointF point) const override;
    void paintEvent(QPaintEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    void findAxes();
    std::optional<std::int64_t> cellAt(QPointF point) const;

    QAction* channelsLast_;
    SliceBar* slices_;
    PlaneAxis rows_;
    PlaneAxis columns_;
    PlaneAxis channels_;
};

} // namespace ty::ui
