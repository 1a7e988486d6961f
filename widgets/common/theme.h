#pragma once

#include "engine/anatomy/roles.h"
#include "engine/ir/operator.h"

#include <QColor>
#include <QFont>

namespace ty::ui {

/// Every colour in the window. Widgets read it when they paint.
struct Theme {
    QColor canvas, panel, control, field, line, strongLine;
    QColor text, mutedText, faintText;
    QColor accent, selection, heat, good, warning, error, wire;
    bool isDark = true;

    QColor of(Category category) const;
};

const Theme& theme();

/// The category whose colour a role has.
Category categoryOf(Role role);

/// Restyles the whole application.
void applyTheme(bool dark);

/// Makes theme() return the light theme during its lifetime, without restyling widgets. It is for exported
/// pictures.
class PaperTheme {
public:
    PaperTheme();
    ~PaperTheme();
    PaperTheme(const PaperTheme&) = delete;
    PaperTheme& operator=(const PaperTheme&) = delete;

private:
    Theme before_;
};

QFont uiFont(int pixels, QFont::Weight weight = QFont::Normal);
QFont monoFont(int pixels);

QColor mix(const QColor& from, const QColor& to, double fraction);

} // namespace ty::ui
