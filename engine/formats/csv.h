#pragma once

#include "engine/core/tensor.h"
#include "engine/formats/csv_cells.h"

/// Tensors as CSV. Throws Error.
namespace ty {

struct CsvTable {
    Tensor values;      ///< Rows × columns.
    std::string remark; ///< What was left out, such as a header. Empty if nothing was.
};

struct CsvDialect {
    char separator = ',';
    std::size_t skipped = 0; ///< The bytes of Excel's sep= line, without its end.
};

/// Finds the separator of a table from the start of its text.
CsvDialect dialectOf(std::string_view text, bool isCutShort);

/// Throws Error unless the row is as long as the first.
void requireEqualLength(const CsvRow& row, const CsvRow& first, char separator);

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
