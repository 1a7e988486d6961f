#pragma once

#include "engine/data/sources/data_sources.h"
#include "engine/formats/csv_sheet.h"

namespace ty {

/// What each column of a table is for.
struct TableLayout {
    std::size_t width = 0;
    std::vector<std::size_t> features;
    std::optional<std::size_t> label;
    Texts featureNames; ///< Empty without a header, or where names repeat.
    std::string labelName;
    Texts remarks;
    bool holdsText = false; ///< The features are a sentence or a pair, for a tokenizer.
};

/// What most of a column's cells are.
enum class CellKind : std::uint8_t { Number, Category, Text };

/// Words are categories if they recur, and otherwise text.
CellKind kindOfColumn(const CsvSheet& sheet, std::size_t column);

/// Finds a column by its name, or by its number from 1.
std::optional<std::size_t> columnCalled(const CsvSheet& sheet, const std::string& wanted);

/// The column names whose presence shows that the first row is a header.
Texts expectedColumnNames(const DataRequest& request, const TableLayout* training);

/// Decides what each column is for. A test part follows the layout of its `training` part. Throws Error if
/// the layout is ambiguous.
TableLayout layoutOf(const CsvSheet& sheet, const DataRequest& request, const TableLayout* training);

} // namespace ty
