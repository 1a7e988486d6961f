#pragma once

#include "app/files/data_files.h"

#include <QMenu>

class QToolButton;

namespace ty::app {

/// Chooses the data set that the live run goes through.
class DataMenu : public QMenu {
public:
    DataMenu(ui::LiveRun& live, DataFiles& files, QWidget* parent);

    /// A button that names the data, and opens this menu.
    QToolButton* makeButton();

private:
    const ui::LiveRun& live_;
};

} // namespace ty::app
