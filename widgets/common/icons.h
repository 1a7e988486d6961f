#pragma once

#include <QColor>
#include <QIcon>
#include <optional>

namespace ty::ui {

/// A drawing in resources/icons, sharp at any scale. Without a colour of its own it follows the theme.
QIcon icon(const QString& name, std::optional<QColor> colour = std::nullopt);

} // namespace ty::ui
