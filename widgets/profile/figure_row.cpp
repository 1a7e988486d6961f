#include "widgets/profile/figure_row.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace ty::ui {

FigureRow::FigureRow() {
    setFixedHeight(41);
    setAccessibleName("Headline figures");
}

void FigureRow::setFigures(std::vector<HeadlineFigure> figures) {
    if (figures == figures_)
        return;
    figures_ = std::move(figures);
    QStringList spoken;
    for (const HeadlineFigure& figure : figures_)
        spoken << figure.value + " " + figure.caption;
    setAccessibleDescription(spoken.join(", "));
    update();
}

QRectF FigureRow::cellOf(std::size_t index) const {
    const auto widthsBefore = [this](std::size_t end) {
        double widths = 0;
        for (const HeadlineFigure& figure : figures_ | std::views::take(end))
            widths += figure.isSecondary ? 0.7 : 1;
        return widths;
    };
    const double unit = width() / widthsBefore(figures_.size());
    return {QPointF(unit * widthsBefore(index), 0), QPointF(unit * widthsBefore(index + 1), height())};
}

void FigureRow::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const bool isNarrow = width() < 480;
    for (std::size_t index = 0; index < figures_.size(); ++index) {
        const HeadlineFigure& figure = figures_[index];
        QRectF cell = cellOf(index);
        if (figure.isSecondary && index > 0 && !figures_[index - 1].isSecondary)
            painter.fillRect(QRectF(std::round(cell.left()), 4, 1, height() - 6), theme().line);
        cell.adjust(figure.isSecondary ? 9 : 0, 0, figure.isSecondary ? 4 : -2, 0);
        const QFont font =
            figure.isSecondary ? uiFont(isNarrow ? 13 : 15) : uiFont(isNarrow ? 17 : 20, QFont::Medium);
        drawLine(painter, QRectF(cell.left(), figure.isSecondary ? 2 : 0, cell.width(), 24), figure.value,
                 font, figure.isSecondary ? theme().mutedText : theme().text);
        drawLine(painter, QRectF(cell.left(), 24, cell.width(), 17), figure.caption,
                 uiFont(isNarrow ? 11 : 12), theme().mutedText);
    }
}

bool FigureRow::event(QEvent* event) {
    const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent*>(event) : nullptr;
    for (std::size_t index = 0; help && index < figures_.size(); ++index) {
        if (cellOf(index).contains(help->pos())) {
            QToolTip::showText(help->globalPos(), plainToolTip(figures_[index].meaning), this,
                               cellOf(index).toRect());
            return true;
        }
    }
    return QWidget::event(event);
}

} // namespace ty::ui
