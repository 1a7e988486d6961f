#include "app/menus/theme_menu.h"

#include "widgets/common/theme.h"

#include <QActionGroup>
#include <QGuiApplication>
#include <QSettings>
#include <QStyleHints>

namespace ty::app {
namespace {

constexpr auto themeKey = "window/theme";

QString chosenTheme() { return QSettings().value(themeKey, "system").toString(); }

/// The dark theme is used if the system reports no preference.
void applyChosenTheme() {
    const bool isSystemLight = QGuiApplication::styleHints()->colorScheme() == Qt::ColorScheme::Light;
    ui::applyTheme(chosenTheme() == "dark" || (chosenTheme() != "light" && !isSystemLight));
}

} // namespace

ThemeMenu::ThemeMenu(QWidget* parent) : QMenu("T&heme", parent) {
    auto* group = new QActionGroup(this);
    for (const auto& [text, stored] :
         {std::pair("As the &system", "system"), {"&Light", "light"}, {"&Dark", "dark"}}) {
        QAction* action = addAction(text, this, [stored] {
            QSettings().setValue(themeKey, stored);
            applyChosenTheme();
        });
        action->setCheckable(true);
        action->setChecked(chosenTheme() == stored);
        group->addAction(action);
    }
    connect(QGuiApplication::styleHints(), &QStyleHints::colorSchemeChanged, this, applyChosenTheme);
    applyChosenTheme();
}

} // namespace ty::app
