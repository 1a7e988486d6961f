#pragma once

#include <QWidget>

namespace ty::ui {

struct HeadlineFigure {
    QString value;
    QString caption;
    QString meaning; ///< Its tooltip.
    /// The figure is not included in the figures before it, so it is drawn smaller, after a divider.
    bool isSecondary = false;
    bool operator==(const HeadlineFigure&) const = default;
};

/// A few large figures side by side, each over its caption.
class FigureRow : public QWidget {
public:
    FigureRow();

    void setFigures(std::vector<HeadlineFigure> figures);

protected:
    void paintEvent(QPaintEvent* event) override;
    bool event(QEvent* event) override;

private:
    QRectF cellOf(std::size_t index) const;

    std::vector<HeadlineFigure> figures_;
};

} // namespace ty::ui
