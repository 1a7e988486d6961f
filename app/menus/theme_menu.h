#pragma once

#include <QMenu>

namespace ty::app {

/// Chooses the light, dark or system theme. The constructor applies the saved choice.
class ThemeMenu : public QMenu {
public:
    explicit ThemeMenu(QWidget* parent);
};

} // namespace ty::app
