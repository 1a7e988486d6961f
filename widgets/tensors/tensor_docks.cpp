#include "widgets/tensors/tensor_docks.h"

#include "widgets/tensors/tensor_panel.h"

#include <QTabBar>

namespace ty::ui {

TensorDock::TensorDock(Document& document, LiveRun& live)
    : Dock("Tensor", {"Feature maps", "Values", "Gradient"}, new TensorPanel(document, live)) {
    auto* panel = qobject_cast<TensorPanel*>(widget());
    connect(&tabs(), &QTabBar::currentChanged, panel, &TensorPanel::showPage);
    connect(panel, &TensorPanel::saveRequested, this, &TensorDock::saveRequested);
    connect(panel, &TensorPanel::refused, this, &TensorDock::refused);
}

PinnedDock::PinnedDock(Document& /*document*/, LiveRun& /*live*/)
    : Dock("Pinned", {{"Pinned", new QWidget}}) {}

} // namespace ty::ui
