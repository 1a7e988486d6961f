#pragma once

#include "widgets/common/dock.h"
#include "widgets/run/live_run.h"

namespace ty::ui {

/// The views of where the time and the memory go.
class ProfileDock : public Dock {
    Q_OBJECT

public:
    ProfileDock(const Document& document, LiveRun& live);

signals:
    /// The user chose these nodes. All are in the graph, but they may be in different bodies.
    void nodesChosen(const std::vector<ty::NodeId>& ids);

    /// A point of the latency history was clicked.
    void momentChosen(qint64 serial);

    /// The user wants to choose data for the live run.
    void dataWanted(bool isFolder);
};

} // namespace ty::ui
