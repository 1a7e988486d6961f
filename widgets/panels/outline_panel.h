#pragma once

#include "widgets/common/hinted_view.h"
#include "widgets/document/document.h"
#include "widgets/document/refresh_timer.h"

#include <QTreeWidget>

namespace ty::ui {

/// Shows the nodes as a tree, by their modules and by the scopes in imported names. Choosing a scope selects
/// all the nodes in it.
class OutlinePanel : public Hinted<QTreeWidget> {
    Q_OBJECT

public:
    explicit OutlinePanel(const Document& document);

signals:
    void nodesChosen(const std::vector<ty::NodeId>& ids);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void rebuild();
    QTreeWidgetItem* itemAtPath(const QString& path);
    void followSelection();
    void choose(const QTreeWidgetItem* item);

    const Document& document_;
    RefreshTimer rebuildTimer_;
    std::map<QString, QTreeWidgetItem*> items_; ///< By path.
    bool isStale_ = true;
    bool isSyncing_ = false;
};

} // namespace ty::ui
