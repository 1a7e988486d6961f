#pragma once

#include "engine/formats/csv_sheet.h"
#include "engine/ir/graph.h"

/// How the columns of a table become an Input's features. Throws Error.
namespace ty {

/// A column of numbers is one feature. A column of categories has a feature for each, which is 1 in the rows
/// of that category and otherwise 0.
struct ColumnEncoding {
    std::optional<double> fill;      ///< What a gap among numbers becomes. Without it, a gap is an error.
    std::optional<Texts> categories; ///< Sorted.

    std::int64_t width() const { return categories ? std::ssize(*categories) : 1; }
};

using TableEncoding = std::vector<ColumnEncoding>;

/// Empty if the Input has none.
TableEncoding tableEncodingOf(const Node& input);

/// The value of an Input's `column_encoding`.
std::string toAttribute(const TableEncoding& encoding);

std::int64_t widthOf(const TableEncoding& encoding);

/// Reads cells as numbers, and counts what it had to make up for.
class CellReader {
public:
    /// There is an encoding for each of the sheet's `columns`. The label may be what shows the decimal mark.
    CellReader(const CsvSheet& sheet, std::vector<std::size_t> columns, TableEncoding encoding,
               std::optional<std::size_t> numericLabel = {});

    /// A number, or the position of a category. That is −1 for a gap, and for a category that is not known.
    double read(const CsvRow& row, std::size_t index);

    /// Sentences that count the gaps and the unknown categories.
    Texts remarks(const CsvSheet& sheet) const;

private:
    std::vector<std::size_t> columns_;
    TableEncoding encoding_;
    char decimalMark_;
    std::vector<std::int64_t> gaps_;
    std::vector<std::int64_t> strangers_;
};

/// Writes the features of a row, of which `cellAt` gives what CellReader read.
void writeFeatures(const TableEncoding& encoding, const std::function<double(std::size_t)>& cellAt,
                   ElementType element, std::byte* target);

} // namespace ty
