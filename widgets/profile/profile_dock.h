#pragma once

#include "widgets/model/live_run.h"
#include "widgets/panels/dock.h"

namespace ty::ui {

/// The views of where the time and the memory go.
class ProfileDock : public Dock {
    Q_OBJECT

public:
    ProfileDock(const Document& document, LiveRun& live);

signals:
    /// They exist, and may be in different bodies.
    void nodesChosen(const std::vector<ty::NodeId>& ids);

    /// A point of the latency history was clicked.
    void momentChosen(qint64 serial);
};

} // namespace ty::ui
