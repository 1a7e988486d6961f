#pragma once

#include "widgets/common/dock.h"
#include "widgets/run/live_run.h"

namespace ty::ui {

/// The tensors of the selected node or wire.
class TensorDock : public Dock {
    Q_OBJECT

public:
    TensorDock(Document& document, LiveRun& live);

signals:
    void saveRequested(const QString& name, const ty::Tensor& tensor);
    void refused(const QString& reason);
};

/// The pinned tensors, side by side.
class PinnedDock : public Dock {
    Q_OBJECT

public:
    PinnedDock(Document& document, LiveRun& live);

signals:
    void nodesChosen(const std::vector<ty::NodeId>& ids);
};

} // namespace ty::ui
