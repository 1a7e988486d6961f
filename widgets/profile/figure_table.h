#pragma once

#include "widgets/common/hinted_view.h"

#include <QTableView>

namespace ty::ui {

enum class CellTone : std::uint8_t { Plain, Muted, Faint, Warning, Heat };

/// A table of plain text without a grid. Models give a CellTone instead of a colour, so they need no update
/// when the theme changes.
class FigureTable : public Hinted<QTableView> {
public:
    enum Role : std::uint16_t {
        ToneRole = Qt::UserRole, ///< A CellTone, as an int.
        BarRole,                 ///< The length of a bar before the text, from 0 to 1.
        TagRole,                 ///< A short warning, drawn as a badge after the text.
        IsCodeRole,
        HasArrowRole,      ///< An arrow stands before the text.
        IsHighlightedRole, ///< The cell is drawn as if selected, in a table that has no selection of its own.
    };

    FigureTable(const QString& objectName, int rowHeight, int fontPixels);
};

} // namespace ty::ui
