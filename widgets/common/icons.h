#pragma once

#include <QColor>
#include <QIcon>
#include <optional>

namespace ty::ui {

/// Loads an SVG icon from resources/icons. If no colour is given, the icon follows the theme.
QIcon icon(const QString& name, std::optional<QColor> colour = std::nullopt);

} // namespace ty::ui
