#include "widgets/profile/figure_table.h"

#include "widgets/common/theme.h"

#include <QHeaderView>
#include <QStyledItemDelegate>

namespace ty::ui {
namespace {

QColor colourOfTone(CellTone tone) {
    const Theme& colours = theme();
    return std::array{colours.text, colours.mutedText, colours.faintText, colours.warning, colours.heat}.at(
        static_cast<std::size_t>(tone));
}

class FigureDelegate : public QStyledItemDelegate {
public:
    FigureDelegate(QObject* parent, int fontPixels)
        : QStyledItemDelegate(parent),
          font_(uiFont(fontPixels)),
          codeFont_(monoFont(11)),
          tagFont_(uiFont(10)) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        if (option.state.testFlag(QStyle::State_Selected) ||
            index.data(FigureTable::IsHighlightedRole).toBool())
            painter->fillRect(option.rect, theme().selection);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        QRectF box = option.rect.adjusted(6, 0, -6, 0);
        auto alignment = static_cast<Qt::Alignment>(index.data(Qt::TextAlignmentRole).toInt());
        if (index.data(FigureTable::HasArrowRole).toBool())
            paintArrow(*painter, box);
        if (const QString tag = index.data(FigureTable::TagRole).toString(); !tag.isEmpty())
            paintTag(*painter, box, tag);
        if (const QVariant length = index.data(FigureTable::BarRole); length.isValid()) {
            paintBar(*painter, box, length.toDouble());
            alignment = Qt::AlignRight;
        }
        const QString text = index.data().toString();
        drawStepTitle(*painter, box, text, index.data(FigureTable::IsCodeRole).toBool() ? codeFont_ : font_,
                      colourOfTone(static_cast<CellTone>(index.data(FigureTable::ToneRole).toInt())),
                      alignment);
        painter->restore();
    }

private:
    /// paintArrow() and paintTag() shrink `box` by the width that they use.
    static void paintArrow(QPainter& painter, QRectF& box) {
        const QPointF back(box.left(), box.center().y());
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme().accent);
        painter.drawPolygon(QPolygonF{back - QPointF(0, 5), back + QPointF(8, 0), back + QPointF(0, 5)});
        box.setLeft(box.left() + 13);
    }

    void paintTag(QPainter& painter, QRectF& box, const QString& tag) const {
        const double width = std::ceil(QFontMetricsF(tagFont_).horizontalAdvance(tag)) + 10;
        const QRectF pill(box.right() - width + 0.5, std::round(box.center().y()) - 7.5, width, 15);
        painter.setPen(mix(theme().panel, theme().warning, 0.55));
        painter.setBrush(Qt::NoBrush);
        painter.drawRoundedRect(pill, 7, 7);
        drawLine(painter, pill, tag, tagFont_, theme().warning, Qt::AlignHCenter);
        box.setRight(pill.left() - 4);
    }

    static void paintBar(QPainter& painter, const QRectF& box, double length) {
        constexpr double roomForText = 36;
        if (length <= 0)
            return;
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme().heat);
        painter.drawRoundedRect(QRectF(box.left(), box.center().y() - 4.5,
                                       std::max((box.width() - roomForText) * length, 2.0), 9),
                                2, 2);
    }

    QFont font_;
    QFont codeFont_;
    QFont tagFont_;
};

} // namespace

FigureTable::FigureTable(const QString& objectName, int rowHeight, int fontPixels) {
    setObjectName(objectName);
    setItemDelegate(new FigureDelegate(this, fontPixels));
    setShowGrid(false);
    setTabKeyNavigation(false);
    setEditTriggers(NoEditTriggers);
    setSelectionBehavior(SelectRows);
    setSelectionMode(NoSelection);
    setVerticalScrollMode(ScrollPerPixel);
    setHorizontalScrollMode(ScrollPerPixel);
    verticalHeader()->hide();
    verticalHeader()->setMinimumSectionSize(rowHeight);
    verticalHeader()->setDefaultSectionSize(rowHeight);
    horizontalHeader()->setFont(uiFont(12));
    horizontalHeader()->setHighlightSections(false);
    horizontalHeader()->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
}

} // namespace ty::ui
