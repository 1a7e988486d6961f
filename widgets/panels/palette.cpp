#include "widgets/panels/palette.h"

#include "engine/core/text.h"
#include "widgets/common/hinted_view.h"
#include "widgets/common/name_match.h"
#include "widgets/common/text_field.h"
#include "widgets/common/theme.h"
#include "widgets/edits/module_library.h"

#include <QCoreApplication>
#include <QListWidget>
#include <QMenu>
#include <QMouseEvent>
#include <QStyledItemDelegate>
#include <QVBoxLayout>

namespace ty::ui {
namespace {

/// Holds an item's Operator pointer. Section headings have none.
constexpr int operatorRole = Qt::UserRole;

const Operator* operatorAt(const QModelIndex& index) {
    return index.data(operatorRole).value<const Operator*>();
}

/// A query that matches a section's name finds all its operators, ranked after those that match by name.
std::optional<int> rankInPalette(const Operator& definition, const QString& query) {
    constexpr int bySection = 4;
    const std::optional<int> rank = matchRank(namesOf(definition), query);
    return rank || !toQt(nameOf(definition.category)).startsWith(query, Qt::CaseInsensitive) ? rank
                                                                                             : bySection;
}

class PaletteDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& index) const override {
        return {100, operatorAt(index) ? 24 : 27};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override {
        const Operator* definition = operatorAt(index);
        if (!definition) {
            drawLine(*painter, option.rect.adjusted(8, 8, 0, 0), index.data().toString().toUpper(),
                     uiFont(11, QFont::Medium), theme().faintText);
            return;
        }
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setPen(Qt::NoPen);
        if (option.state.testAnyFlags(QStyle::State_Selected | QStyle::State_MouseOver)) {
            painter->setBrush(option.state.testFlag(QStyle::State_Selected)
                                  ? theme().selection
                                  : mix(theme().panel, theme().selection, 0.5));
            painter->drawRoundedRect(option.rect, 5, 5);
        }
        painter->setBrush(theme().of(definition->category));
        painter->drawRoundedRect(QRectF(option.rect.left() + 9, option.rect.center().y() - 4.5, 11, 11), 3,
                                 3);
        drawLine(*painter, option.rect.adjusted(30, 0, 0, 0), index.data().toString(), uiFont(14),
                 theme().text);
    }
};

} // namespace

Palette::Palette() : search_(new TextField) {
    auto* list = new Hinted<QListWidget>;
    list->setHint("No layer has that name.");
    list_ = list;
    list_->setObjectName("palette");
    list_->setAccessibleName("Layers");
    list_->setItemDelegate(new PaletteDelegate(this));
    list_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    list_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    list_->viewport()->setAttribute(Qt::WA_Hover);
    list_->viewport()->installEventFilter(this);
    list_->installEventFilter(this);
    search_->setObjectName("search");
    search_->setPlaceholderText("Search layers");
    search_->setAccessibleName("Search layers");
    search_->installEventFilter(this);
    connect(search_, &QLineEdit::textChanged, this, &Palette::fill);
    connect(&ModuleLibrary::instance(), &ModuleLibrary::changed, this, &Palette::fill);
    list_->setContextMenuPolicy(Qt::CustomContextMenu);
    connect(list_, &QWidget::customContextMenuRequested, this, &Palette::showMenu);

    auto* searchRow = new QHBoxLayout;
    searchRow->setContentsMargins(6, 0, 10, 0);
    searchRow->addWidget(search_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(6, 8, 2, 4);
    column->setSpacing(4);
    column->addLayout(searchRow);
    column->addWidget(list_);
    fill();
}

void Palette::focusSearch() {
    search_->setFocus();
    search_->selectAll();
}

void Palette::fill() {
    const QString query = search_->text().trimmed();
    std::multimap<int, const Operator*> ordered;
    for (const Operator* definition : ModuleLibrary::instance().offers()) {
        if (const auto rank = query.isEmpty() ? 0 : rankInPalette(*definition, query))
            ordered.emplace(*rank, definition);
    }
    list_->clear();
    std::optional<Category> section;
    for (const auto& [rank, definition] : ordered) {
        if (query.isEmpty() && std::exchange(section, definition->category) != definition->category)
            (new QListWidgetItem(toQt(nameOf(definition->category)), list_))->setFlags(Qt::NoItemFlags);
        auto* item = new QListWidgetItem(toQt(definition->title), list_);
        item->setData(operatorRole, QVariant::fromValue(definition));
        item->setToolTip(plainToolTip(toQt(definition->help)));
    }
    if (!query.isEmpty())
        list_->setCurrentRow(0);
}

void Palette::showMenu(QPoint point) {
    const Operator* entry = operatorAt(list_->indexAt(point));
    if (!entry || entry->category != Category::Library)
        return;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addAction(
        "Remove from my modules…", this, [this, entry] { emit removalWanted(*entry); }, Qt::QueuedConnection);
    menu->popup(list_->viewport()->mapToGlobal(point));
}

bool Palette::eventFilter(QObject* watched, QEvent* event) {
    if (const auto* mouse = watched == list_->viewport() ? dynamic_cast<QMouseEvent*>(event) : nullptr)
        return handleMouse(*mouse);
    auto* key = event->type() == QEvent::KeyPress ? dynamic_cast<QKeyEvent*>(event) : nullptr;
    return key && handleKey(*key, watched == search_);
}

bool Palette::handleMouse(const QMouseEvent& event) {
    const QPoint globalPoint = event.globalPosition().toPoint();
    const Operator* under = operatorAt(list_->indexAt(event.pos()));
    if (event.type() == QEvent::MouseMove && event.buttons() != Qt::NoButton) {
        if (held_) {
            list_->viewport()->setCursor(Qt::ClosedHandCursor);
            emit dragged(held_, globalPoint);
        }
        return true;
    }
    if (event.button() != Qt::LeftButton)
        return false;
    if (event.type() == QEvent::MouseButtonRelease && held_) {
        const Operator& definition = *held_;
        endDrag();
        emit dropped(definition, globalPoint);
    } else if (event.type() == QEvent::MouseButtonDblClick && under) {
        emit chosen(*under);
    } else if (event.type() == QEvent::MouseButtonPress) {
        held_ = under;
    }
    return false;
}

bool Palette::handleKey(QKeyEvent& event, bool inSearch) {
    const Operator* current = operatorAt(list_->currentIndex());
    if (event.key() == Qt::Key_Escape && held_) {
        endDrag();
    } else if (event.key() == Qt::Key_Escape) {
        search_->clear();
    } else if ((event.key() == Qt::Key_Return || event.key() == Qt::Key_Enter) && current) {
        search_->selectAll();
        search_->setModified(false);
        emit chosen(*current);
    } else if (inSearch && (event.key() == Qt::Key_Up || event.key() == Qt::Key_Down)) {
        QCoreApplication::sendEvent(list_, &event);
    } else {
        return false;
    }
    return true;
}

void Palette::endDrag() {
    held_ = nullptr;
    list_->viewport()->unsetCursor();
    emit dragged(nullptr, {});
}

} // namespace ty::ui
