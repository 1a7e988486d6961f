#pragma once

#include "engine/data/data_set.h"
#include "engine/formats/csv_sheet.h"

namespace ty {

enum class ColumnRole : std::uint8_t { Number, Category, Text, Target, Ignored };

struct ColumnPreview {
    ColumnRole role = ColumnRole::Ignored;
    std::int64_t width = 0; ///< The features that it makes.
    std::int64_t gaps = 0;
};

/// What training would make of a table. Of a large one it knows only evenly spread rows.
struct TablePreview {
    std::vector<ColumnPreview> columns;
    std::int64_t width = 0; ///< What the Input must take. Zero for text, and if there is a problem.
    bool isRegression = false;
    std::int64_t classCount = 0;
    Texts remarks;
    std::string problem; ///< Why it cannot be read with these choices.
};

/// Throws Error, without the file's name.
CsvSheet openSheet(const Path& path, const Graph& graph, const ColumnChoices& choices,
                   const Progress& progress);

/// The columns get their likely roles even if there is a problem, so that the user can mend it.
TablePreview previewOf(CsvSheet sheet, const Graph& graph, const ColumnChoices& choices);

/// Gives a column a role. There is one target, and there are at most two texts.
void setColumnRole(ColumnChoices& choices, const CsvSheet& sheet, std::size_t column, ColumnRole role);

} // namespace ty
