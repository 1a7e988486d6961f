#include "widgets/common/quick_list.h"

#include "widgets/common/name_match.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QBoxLayout>
#include <QCoreApplication>
#include <QKeyEvent>
#include <QLineEdit>
#include <QListWidget>
#include <QPainter>
#include <QScreen>
#include <QStyledItemDelegate>
#include <map>

namespace ty::ui {
namespace {

constexpr std::size_t maxListed = 300;

class ChoiceDelegate : public QStyledItemDelegate {
public:
    ChoiceDelegate(const std::vector<const QuickChoice*>& listed, QObject* parent)
        : QStyledItemDelegate(parent), listed_(listed) {}

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& /*index*/) const override {
        return {100, 26};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        QRectF box = QRectF(option.rect).adjusted(9, 0, -8, 0);
        if (index.row() >= std::ssize(listed_)) {
            drawLine(*painter, box, index.data().toString(), uiFont(13), theme().faintText);
            return;
        }
        const QuickChoice& choice = *listed_[index.row()];
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(Qt::NoPen);
        painter->setBrush(option.state.testFlag(QStyle::State_Selected) ? theme().selection : theme().panel);
        painter->drawRoundedRect(option.rect, 5, 5);
        if (choice.mark.isValid()) {
            painter->setBrush(choice.mark);
            painter->drawRoundedRect(QRectF(box.left(), box.center().y() - 5.5, 11, 11), 3, 3);
            box.setLeft(box.left() + 21);
        }
        const double detailWidth =
            std::min(QFontMetricsF(uiFont(12)).horizontalAdvance(choice.detail) + 2, box.width() / 2);
        drawLine(*painter, box.adjusted(box.width() - detailWidth, 0, 0, 0), choice.detail, uiFont(12),
                 theme().mutedText, Qt::AlignRight);
        drawLine(*painter, box.adjusted(0, 0, -detailWidth - 8, 0), choice.title, uiFont(14),
                 choice.isFallback ? theme().mutedText : theme().text, Qt::AlignLeft, Qt::ElideLeft);
    }

private:
    const std::vector<const QuickChoice*>& listed_;
};

} // namespace

void QuickList::open(QWidget& parent, QPoint globalPoint, const QString& prompt,
                     std::vector<QuickChoice> choices) {
    auto* popup = new QuickList(parent, prompt, std::move(choices));
    const QRect room = parent.screen()->availableGeometry();
    popup->move(std::max(room.left(), std::min(globalPoint.x(), room.right() - popup->width())),
                std::max(room.top(), std::min(globalPoint.y(), room.bottom() - popup->height())));
    popup->show();
    popup->search_->setFocus();
}

QuickList::QuickList(QWidget& parent, const QString& prompt, std::vector<QuickChoice> choices)
    : QFrame(&parent, Qt::Popup),
      choices_(std::move(choices)),
      search_(new QLineEdit),
      list_(new QListWidget) {
    setObjectName("quickList");
    setAttribute(Qt::WA_DeleteOnClose);
    resize(400, 340);
    search_->setObjectName("quickSearch");
    search_->setPlaceholderText(prompt);
    search_->setAccessibleName(prompt);
    search_->installEventFilter(this);
    list_->setObjectName("quickChoices");
    list_->setAccessibleName("Choices");
    list_->setFocusPolicy(Qt::NoFocus);
    list_->setItemDelegate(new ChoiceDelegate(listed_, this));
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list_->setUniformItemSizes(true);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(6, 6, 6, 6);
    column->addWidget(search_);
    column->addWidget(list_);
    connect(search_, &QLineEdit::textChanged, this, &QuickList::fill);
    connect(search_, &QLineEdit::returnPressed, this, &QuickList::takeCurrent);
    connect(list_, &QListWidget::itemClicked, this, &QuickList::takeCurrent);
    fill();
}

void QuickList::fill() {
    const QString query = search_->text().trimmed();
    std::multimap<std::pair<int, bool>, const QuickChoice*> ranked;
    for (const QuickChoice& choice : choices_) {
        const std::optional<int> rank =
            query.isEmpty() ? 0 : matchRank(choice.names + QStringList{choice.title}, query);
        if (rank && !(query.isEmpty() && choice.isFallback))
            ranked.emplace(std::pair(*rank, choice.isFallback), &choice);
    }
    list_->clear();
    listed_.clear();
    for (const QuickChoice* choice : ranked | std::views::values | std::views::take(maxListed))
        list_->addItem(listed_.emplace_back(choice)->title);
    if (ranked.size() > maxListed || ranked.empty()) {
        auto* remark = new QListWidgetItem(
            ranked.empty() ? "Nothing matches."
                           : QString("Keep typing to find the other %1.").arg(ranked.size() - maxListed),
            list_);
        remark->setFlags(Qt::NoItemFlags);
    }
    list_->setCurrentRow(listed_.empty() ? -1 : 0);
}

void QuickList::takeCurrent() {
    if (list_->currentRow() < 0 || list_->currentRow() >= std::ssize(listed_))
        return;
    // The call is queued because it may open a dialog, whose event loop would delete this list mid-call.
    QMetaObject::invokeMethod(parent(), listed_[list_->currentRow()]->take, Qt::QueuedConnection);
    close();
}

bool QuickList::eventFilter(QObject* /*watched*/, QEvent* event) {
    const auto* key = event->type() == QEvent::KeyPress ? dynamic_cast<QKeyEvent*>(event) : nullptr;
    constexpr std::array listKeys{Qt::Key_Up, Qt::Key_Down, Qt::Key_PageUp, Qt::Key_PageDown};
    if (!key || std::ranges::count(listKeys, key->key()) == 0)
        return false;
    QCoreApplication::sendEvent(list_, event);
    return true;
}

} // namespace ty::ui
