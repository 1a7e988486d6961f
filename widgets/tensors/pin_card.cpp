#include "widgets/tensors/pin_card.h"

#include "widgets/common/plain_text.h"
#include "widgets/common/small_controls.h"
#include "widgets/common/theme.h"
#include "widgets/tensors/tensor_viewer.h"

#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

namespace ty::ui {
namespace {

/// Plain text that can be clicked.
class TitleLink : public QAbstractButton {
public:
    TitleLink() {
        setFont(uiFont(13, QFont::Medium));
        setCursor(Qt::PointingHandCursor);
        setAttribute(Qt::WA_Hover);
        setFocusPolicy(Qt::TabFocus);
    }

    /// The title is kept as the accessible name, because an ampersand in a button's text would make a
    /// shortcut.
    void setTitle(const QString& title) {
        setAccessibleName(title);
        setToolTip(plainToolTip(title + "\nClick to go to its node."));
        updateGeometry();
        update();
    }
    QSize sizeHint() const override { return {fontMetrics().horizontalAdvance(accessibleName()) + 2, 22}; }
    QSize minimumSizeHint() const override { return {30, 22}; }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        drawLine(painter, rect(), accessibleName(), font(),
                 underMouse() || hasFocus() ? theme().accent : theme().text, Qt::AlignLeft, Qt::ElideMiddle);
    }
};

std::vector<NodeId> nodesHolding(const Graph& graph, const Source& source) {
    if (const auto* value = std::get_if<Value>(&source))
        return {value->node};
    std::vector<NodeId> readers;
    for (const Node& node : graph.nodes()) {
        if (std::ranges::count(node.inputs, source) > 0)
            readers.push_back(node.id);
    }
    return readers;
}

} // namespace

PinCard::PinCard(Document& document, LiveRun& live, const TensorRef& tensorRef) : tensorRef_(tensorRef) {
    auto* title = new TitleLink;
    title->setObjectName("pinTitle");
    title->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    QToolButton* unpin = makeSmallButton("×", "Unpin");
    viewer_ = new TensorViewer(document, live, TensorViewer::Form::Card, title, unpin);
    viewer_->setTensorRef(tensorRef);
    setMinimumWidth(280);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(10, 6, 6, 5);
    column->addWidget(viewer_);

    const auto showTitle = [this, title, &document] {
        if (tensorRef_.existsIn(document.graph()))
            title->setTitle(titleOf(document, tensorRef_));
    };
    showTitle();
    connect(&document, &Document::changed, this, showTitle);
    connect(unpin, &QToolButton::clicked, this, [this, &live] { live.pins().setPinned(tensorRef_, false); });
    connect(title, &QAbstractButton::clicked, this, [this, &document] {
        if (const std::vector<NodeId> ids = nodesHolding(document.graph(), tensorRef_.source); !ids.empty())
            emit nodesChosen(ids);
    });
}

void PinCard::setOnScreen(bool isOnScreen) { viewer_->setOnScreen(isOnScreen); }

void PinCard::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(theme().line);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
}

} // namespace ty::ui
