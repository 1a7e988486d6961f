#pragma once

#include "engine/ir/attribute.h"
#include "engine/profile/tensor_digest.h"

#include <QWidget>

namespace ty::ui {

/// A tensor's planes in a grid, on one colour scale. A vector is drawn as bars.
class FeatureMaps : public QWidget {
public:
    FeatureMaps();

    /// `classes` name a vector's elements, if there are as many.
    void setDigest(const TensorDigest& digest, Texts classes);
    void setHint(const QString& hint);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    std::vector<QRectF> cells(const Tensor& maps) const;
    void paintGrid(QPainter& painter, const TensorDigest& digest) const;
    void paintColumns(QPainter& painter, const TensorDigest& digest) const;
    void paintRows(QPainter& painter, const TensorDigest& digest) const;

    std::optional<TensorDigest> digest_;
    Texts classes_;
    QString hint_;
};

} // namespace ty::ui
