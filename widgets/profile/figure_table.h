#pragma once

#include "widgets/common/hinted_view.h"

#include <QTableView>

namespace ty::ui {

enum class CellTone : std::uint8_t { Plain, Muted, Faint, Warning, Heat };

/// A table of plain text without a grid. Models name tones, not colours, so a change of theme needs no word
/// to them.
class FigureTable : public Hinted<QTableView> {
public:
    enum Role : std::uint16_t {
        ToneRole = Qt::UserRole, ///< A CellTone, as an int.
        BarRole,                 ///< The length of a bar before the text, from 0 to 1.
        TagRole,                 ///< A word of warning after the text.
        IsCodeRole,
        IsPointedAtRole, ///< An arrow stands before the text.
        IsLitRole,       ///< It looks selected, in a table that has no selection of its own.
    };

    FigureTable(const QString& objectName, int rowHeight, int fontPixels);
};

} // namespace ty::ui
