#pragma once

#include "widgets/common/hinted_view.h"
#include "widgets/run/live_run.h"

#include <QListWidget>

namespace ty::ui {

/// Lists every error and warning. Choosing one goes to its node.
class ProblemsPanel : public Hinted<QListWidget> {
    Q_OBJECT

public:
    ProblemsPanel(const Document& document, const LiveRun& live);

signals:
    void nodeChosen(ty::NodeId id);
    void countChanged(int count);

private:
    void refresh();
    void choose(const QListWidgetItem* item);

    const Document& document_;
    const LiveRun& live_;
    std::vector<Diagnostic> shown_; ///< With the node's name in each message.
};

} // namespace ty::ui
