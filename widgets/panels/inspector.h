#pragma once

#include "widgets/model/live_run.h"

#include <QScrollArea>

class QFormLayout;
class QLabel;
class QVBoxLayout;

namespace ty::ui {

class NodeForm;

/// The selected node's settings and figures; for any other selection, only figures.
class Inspector : public QScrollArea {
    Q_OBJECT

public:
    Inspector(Document& document, const LiveRun& live);

signals:
    void dataWanted(ty::NodeId input, bool isFolder);

private:
    using Facts = std::vector<std::pair<QString, std::string>>;

    void refresh();
    void countWork();
    void dropForm();
    void showBakedSizes();
    void showFacts();
    Facts factsOfNode(NodeId id) const;
    Facts factsOfModel() const;
    std::string workOf(const std::set<NodeId>& ids) const;

    Document& document_;
    const LiveRun& live_;
    QVBoxLayout* column_;
    NodeForm* form_ = nullptr;
    QLabel* problem_;
    QLabel* flaggedSizes_;
    QLabel* rewrittenSizes_;
    QFormLayout* figures_;
    QLabel* help_;
    std::map<NodeId, double> flops_; ///< Kept, since it takes an analysis at the run's shapes.
    std::string work_;
    Facts shown_;
};

} // namespace ty::ui
