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

/// Splits a mostly numeric table into rows of text cells, including any header. The rows must be equally
/// long.
CsvCells splitCsv(std::string_view content);

/// Reads CSV in the dialects that people and spreadsheets write. Where the text is ambiguous, it throws Error
/// with the line instead of guessing. A table of strings is read without a header, which would look like any
/// other row.
CsvTable decodeCsv(std::string_view content, ElementType element);

/// Reshapes a rows × columns table to fit `shape`: the rows span its leading axes, and the columns the rest.
/// Throws Error unless exactly one arrangement fits.
Tensor arrangedAs(const Tensor& table, const Shape& shape);

/// Writes the last axis as the columns, and a vector as one column. A string that a spreadsheet would
/// evaluate or convert gets a leading apostrophe, which decodeCsv() removes.
std::string encodeCsv(const Tensor& tensor);

} // namespace ty
