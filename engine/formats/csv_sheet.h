#pragma once

#include "engine/core/text.h"
#include "engine/formats/csv.h"
#include "engine/formats/text_file.h"

#include <map>
#include <optional>

namespace ty {

/// A CSV table whose columns are picked one by one, by name if it has a header. Titles above it, and notes
/// and totals below it, are left out. It may be larger than memory. Throws Error.
class CsvSheet {
public:
    /// A first row that holds one of the `expected` names is a header, whatever else it holds.
    CsvSheet(TextFile file, const Texts& expected, const Progress& progress = {});

    /// Empty if the table has no header.
    const Texts& header() const { return header_; }
    std::size_t width() const { return width_; }
    std::int64_t rowCount() const { return rowCount_; }

    /// All the rows of a small table, and evenly spread ones of a large table. They show what a column holds.
    const std::vector<CsvRow>& someRows() const { return someRows_; }

    void forEachRow(const std::function<void(const CsvRow&)>& visit) const;

    /// Makes someRows() all that there is, so that a preview of a large table is quick.
    void keepOnlySomeRows();

    /// What was left out.
    const Texts& remarks() const { return remarks_; }

    /// The index of the column with this name. Case is ignored if there is no exact match. Throws Error if
    /// several columns match.
    std::optional<std::size_t> find(const std::string& name) const;

    /// The indices of these columns. Throws Error, listing any that are missing.
    std::vector<std::size_t> require(const Texts& names) const;

    /// Lists the first names of the header, for a message about a name that is not there.
    std::string describeHeader() const;

    /// "column 3, price"
    std::string describe(std::size_t column) const;

    /// Throws Error if it is ambiguous.
    char decimalMark(std::span<const std::size_t> columns) const;

    /// Rows × these columns.
    Tensor numbers(std::span<const std::size_t> columns, ElementType element) const;

private:
    void scan(const std::function<bool(CsvRow&)>& visit, const Progress& progress = {}) const;
    void survey(const CsvRow& first, const Progress& progress);
    void dropTotals(const CsvRow& last);

    TextFile file_;
    CsvDialect dialect_;
    Texts header_;
    std::multimap<std::string, std::size_t> columns_; ///< Column indices by their names in lower case.
    std::vector<CsvRow> someRows_;
    std::size_t width_ = 0;
    std::int64_t firstLine_ = 0; ///< Of the data, below any header.
    std::int64_t rowCount_ = 0;
    Texts remarks_;
};

/// The cell, which is to be used as a word or a sentence. Throws Error unless it is UTF-8.
const std::string& textInCell(const CsvRow& row, std::size_t column);

} // namespace ty
