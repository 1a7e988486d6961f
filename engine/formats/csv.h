#pragma once

#include "engine/core/tensor.h"
#include "engine/formats/csv_cells.h"

/// Tensors as CSV. Throws Error.
namespace ty {

struct CsvTable {
    Tensor values;      ///< Rows × columns.
    std::string remark; ///< What was left out, such as a header. Empty if nothing was.
};

struct CsvCells {
    std::vector<CsvRow> rows;
    char separator = ',';
};

/// A table of mostly numbers as text, in equally long rows, with any header.
CsvCells splitCsv(std::string_view content);

/// Reads it as people and spreadsheets save it, and names the line where that would take a guess.
/// Strings have no header, since it could not be told from them.
CsvTable decodeCsv(std::string_view content, ElementType element);

/// Rows × columns in the one arrangement that fits `shape`: the rows span its first axes, and the columns the
/// rest.
Tensor arrangedAs(const Tensor& table, const Shape& shape);

/// A row for each run along the last axis; a vector is a column. A string that a spreadsheet would compute or
/// convert gets an apostrophe in front, which decodeCsv takes off again.
std::string encodeCsv(const Tensor& tensor);

} // namespace ty
