#pragma once

#include "widgets/tensors/tensor_page.h"

class QScrollBar;

namespace ty::ui {

class SliceBar;

/// Shows the top-k scores of one row of a tensor, with their class names.
class ClassesPage : public TensorPage {
public:
    ClassesPage();
    DigestWindow wanted() const override;
    QWidget* controls() const override;
    bool needsControls() const override;

protected:
    void applyFacts(bool keepsViewState) override;
    bool canUse(const TensorDigest& digest) const override { return digest.ranking.has_value(); }
    void digestChanged() override;
    QString readingAt(QPointF point) const override;

    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    const Ranking* ranking() const;
    int placeCount() const;
    int rowHeight() const;
    std::optional<int> placeAt(QPointF point) const;
    QString nameOf(std::int64_t index) const;
    void arrange();

    SliceBar* slices_;
    QScrollBar* scrollBar_;
};

} // namespace ty::ui
