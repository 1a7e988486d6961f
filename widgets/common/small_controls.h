#pragma once

#include <QString>

class QLabel;
class QToolButton;

namespace ty::ui {

/// `purpose` is its tooltip, and its name for a screen reader.
QToolButton* makeSmallButton(const QString& text, const QString& purpose);

/// A plain-text label that is elided rather than widening its panel. Its tooltip then shows the full text.
QLabel* makeSmallLabel(const QString& objectName, const char* tone = "muted");

/// A plain-text label that wraps and never widens its panel. `pixels` is the font size.
QLabel* makeWrappingLabel(const QString& objectName, const char* tone, int pixels);

} // namespace ty::ui
