#include "widgets/tensors/tensor_docks.h"

#include "widgets/tensors/pinned_strip.h"
#include "widgets/tensors/tensor_panel.h"

#include <QLayout>
#include <QTabBar>

namespace ty::ui {

TensorDock::TensorDock(Document& document, LiveRun& live)
    : Dock("Tensor", {"Output", "Input", "Weights", "Gradient"}, new TensorPanel(document, live)) {
    auto* panel = qobject_cast<TensorPanel*>(widget());
    titleBarWidget()->layout()->addWidget(panel->buttons());
    for (int tab = 0; tab < TensorPanel::gradientTab; ++tab)
        tabs().setTabToolTip(tab, "Click again for the next one, if the node has several");

    connect(&tabs(), &QTabBar::currentChanged, panel, &TensorPanel::showTab);
    connect(&tabs(), &QTabBar::tabBarClicked, panel, [this, panel](int tab) {
        if (tab == tabs().currentIndex())
            panel->showTab(tab);
    });
    connect(panel, &TensorPanel::tabChanged, this, [this](int tab) {
        const QSignalBlocker quiet(tabs());
        tabs().setCurrentIndex(tab);
    });
    connect(panel, &TensorPanel::saveRequested, this, &TensorDock::saveRequested);
    connect(panel, &TensorPanel::refused, this, &TensorDock::refused);
}

PinnedDock::PinnedDock(Document& document, LiveRun& live)
    : Dock("Pinned", QStringList{"Pinned"}, new PinnedStrip(document, live)) {
    connect(qobject_cast<PinnedStrip*>(widget()), &PinnedStrip::nodesChosen, this, &PinnedDock::nodesChosen);
}

} // namespace ty::ui
