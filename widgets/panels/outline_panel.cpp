#include "widgets/panels/outline_panel.h"

#include "engine/edit/collapsed_groups.h"
#include "engine/ir/bodies.h"
#include "widgets/common/plain_text.h"
#include "widgets/common/theme.h"

#include <QHeaderView>
#include <QScopedValueRollback>
#include <QScrollBar>

namespace ty::ui {
namespace {

/// Holds an item's NodeId, or zero for a name scope that is not a node.
constexpr int nodeIdRole = Qt::UserRole;

/// Builds the path from the parents, since a node in a collapsed group need not have the group's name as a
/// prefix.
QString outlinePath(const Graph& graph, const Node& node) {
    const QString own = toQt(localName(graph, node));
    return node.parent == topLevel ? own : outlinePath(graph, graph.node(node.parent)) + "/" + own;
}

void collectNodes(const QTreeWidgetItem& item, std::vector<NodeId>& ids) {
    if (const auto id = static_cast<NodeId>(item.data(0, nodeIdRole).toUInt()); id != topLevel) {
        ids.push_back(id);
        return;
    }
    for (int child = 0; child < item.childCount(); ++child)
        collectNodes(*item.child(child), ids);
}

} // namespace

OutlinePanel::OutlinePanel(const Document& document)
    : document_(document), rebuildTimer_(document, [this] { rebuild(); }) {
    setObjectName("outline");
    setAccessibleName("Outline");
    setHint("The model's nodes are listed here.");
    setFont(uiFont(13));
    setColumnCount(2);
    setHeaderHidden(true);
    setUniformRowHeights(true);
    setIndentation(14);
    setViewportMargins(6, 8, 2, 2);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    header()->resizeSection(1, 78);
    connect(this, &QTreeWidget::currentItemChanged, this, &OutlinePanel::choose);
    connect(this, &QTreeWidget::itemClicked, this, &OutlinePanel::choose);
    connect(&document, &Document::selectionChanged, this, &OutlinePanel::followSelection);
    connect(&document, &Document::changed, this, [this](Change change) {
        isStale_ = isStale_ || change != Change::Moved;
        if (isVisible() && isStale_)
            rebuildTimer_.request();
    });
}

void OutlinePanel::showEvent(QShowEvent* /*event*/) { rebuild(); }

QTreeWidgetItem* OutlinePanel::itemAtPath(const QString& path) {
    constexpr qsizetype maxDepth = 64;
    if (const auto found = items_.find(path); found != items_.end())
        return found->second;
    const qsizetype slash = path.count('/') > maxDepth ? -1 : path.lastIndexOf('/');
    QTreeWidgetItem* parent = slash > 0 ? itemAtPath(path.left(slash)) : invisibleRootItem();
    return items_[path] = new QTreeWidgetItem(parent, {path.mid(slash + 1)});
}

void OutlinePanel::rebuild() {
    if (std::exchange(isStale_, false)) {
        const QScopedValueRollback syncing(isSyncing_, true);
        const int scrolled = verticalScrollBar()->value();
        std::set<QString> expanded;
        for (const auto& [path, item] : std::exchange(items_, {})) {
            if (item->isExpanded())
                expanded.insert(path);
        }
        clear();
        for (const NodeId id : document_.analysis().order) {
            const Node& node = document_.graph().node(id);
            if (isInterface(node) && node.parent != topLevel &&
                isCollapsedGroup(document_.graph().node(node.parent)))
                continue;
            const Operator* definition = document_.operatorOf(id);
            QTreeWidgetItem* item = itemAtPath(outlinePath(document_.graph(), node));
            item->setData(0, nodeIdRole, static_cast<uint>(id));
            item->setToolTip(0, plainToolTip(toQt(node.name)));
            item->setText(1, toQt(definition ? definition->title : node.op));
            item->setForeground(1, theme().faintText);
        }
        for (const auto& [path, item] : items_) {
            if (expanded.contains(path))
                item->setExpanded(true);
        }
        doItemsLayout();
        verticalScrollBar()->setValue(scrolled);
    }
    followSelection();
}

void OutlinePanel::followSelection() {
    if (isStale_ || isSyncing_)
        return;
    const QScopedValueRollback syncing(isSyncing_, true);
    const std::optional<NodeId> id = document_.selection().soleNode();
    const auto item =
        id ? items_.find(outlinePath(document_.graph(), document_.graph().node(*id))) : items_.end();
    setCurrentItem(item == items_.end() ? nullptr : item->second);
    if (currentItem())
        scrollToItem(currentItem());
}

void OutlinePanel::choose(const QTreeWidgetItem* item) {
    if (!item || isSyncing_ || isStale_)
        return;
    std::vector<NodeId> ids;
    collectNodes(*item, ids);
    const QScopedValueRollback syncing(isSyncing_, true);
    emit nodesChosen(ids);
}

} // namespace ty::ui
