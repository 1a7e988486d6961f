#pragma once

#include "app/files/data_set_files.h"

#include <QMenu>

class QToolButton;

namespace ty::app {

/// Chooses the document's data set, and whether the live run goes through it.
class DataMenu : public QMenu {
public:
    DataMenu(const ui::Document& document, ui::LiveRun& live, DataSetFiles& files, QWidget* parent);

    /// A button that names the data, and opens this menu.
    QToolButton* makeButton();

private:
    /// Calls `refresh` now, and whenever the data or its use changes.
    void keepUpToDate(QObject* context, const std::function<void()>& refresh);

    const ui::Document& document_;
    const ui::LiveRun& live_;
};

} // namespace ty::app
