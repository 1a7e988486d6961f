#pragma once

#include <QString>

class QLabel;
class QToolButton;

namespace ty::ui {

/// `purpose` is its tooltip, and its name for a screen reader.
QToolButton* makeSmallButton(const QString& text, const QString& purpose);

/// Plain text, which ends in an ellipsis rather than widen its panel. The tooltip then has all of it.
QLabel* makeSmallLabel(const QString& objectName, const char* tone = "muted");

/// Plain text that wraps, and never widens its panel, whatever name is in it.
QLabel* makeWrappingLabel(const QString& objectName, const char* tone, int pixels);

} // namespace ty::ui
