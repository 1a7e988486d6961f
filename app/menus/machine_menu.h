#pragma once

#include "widgets/run/live_run.h"

#include <QMenu>

namespace ty::app {

/// Chooses the host and the instruction set of the live run. It remembers hosts, but never connects unasked.
class MachineMenu : public QMenu {
public:
    MachineMenu(ui::LiveRun& live, QWidget* parent);

private:
    void fill();
    void askForHost();
    void useHost(const QString& host);

    ui::LiveRun& live_;
};

} // namespace ty::app
