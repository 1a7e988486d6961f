#pragma once

#include "widgets/run/result_store.h"
#include "widgets/tensors/tensor_page.h"

#include <QImage>

namespace ty::ui {

/// Shows the picture that the model got, with the boxes or the mask that it found.
class PhotoPage : public TensorPage {
public:
    explicit PhotoPage(const ResultStore& store);

    QString whyNotShown() const override;
    DigestWindow wanted() const override { return {.page = {}}; }

protected:
    void applyFacts(bool /*keepsViewState*/) override {}
    bool canUse(const TensorDigest& /*digest*/) const override { return true; }
    void digestChanged() override;
    QString readingAt(QPointF point) const override;
    void paintEvent(QPaintEvent* event) override;

private:
    QRectF frame() const;
    QRectF rectOf(const Box& box) const;

    const ResultStore& store_;
    QImage photo_;
    Answer answer_;
};

} // namespace ty::ui
