#include "widgets/common/small_controls.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QHelpEvent>
#include <QLabel>
#include <QPainter>
#include <QToolButton>
#include <QToolTip>

namespace ty::ui {
namespace {

class ElidedLabel : public QLabel {
public:
    QSize minimumSizeHint() const override { return {0, QLabel::minimumSizeHint().height()}; }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        drawLine(painter, contentsRect(), text(), font(), palette().color(foregroundRole()),
                 alignment() & Qt::AlignHorizontal_Mask);
    }

    bool event(QEvent* event) override {
        const auto* help = event->type() == QEvent::ToolTip ? dynamic_cast<QHelpEvent*>(event) : nullptr;
        if (!help || !toolTip().isEmpty() || sizeHint().width() <= width())
            return QLabel::event(event);
        QToolTip::showText(help->globalPos(), plainToolTip(text()), this);
        return true;
    }
};

} // namespace

QToolButton* makeSmallButton(const QString& text, const QString& purpose) {
    auto* button = new QToolButton;
    button->setText(text);
    button->setToolTip(purpose);
    button->setAccessibleName(purpose);
    button->setProperty("small", true);
    button->setFont(uiFont(12));
    button->setFixedHeight(22);
    return button;
}

QLabel* makeSmallLabel(const QString& objectName, const char* tone) {
    auto* label = new ElidedLabel;
    label->setObjectName(objectName);
    label->setTextFormat(Qt::PlainText);
    label->setProperty("tone", tone);
    label->setFont(uiFont(12));
    return label;
}

QLabel* makeWrappingLabel(const QString& objectName, const char* tone, int pixels) {
    QLabel* label = makeLabel({}, tone);
    label->setObjectName(objectName);
    label->setFont(uiFont(pixels));
    label->setWordWrap(true);
    label->setMinimumWidth(1);
    return label;
}

} // namespace ty::ui
