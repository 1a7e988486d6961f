#pragma once

#include <QMenu>

namespace ty::app {

/// Light, dark, or as the system has it. It applies the saved choice when it is made.
class ThemeMenu : public QMenu {
public:
    explicit ThemeMenu(QWidget* parent);
};

} // namespace ty::app
