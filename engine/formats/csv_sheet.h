#pragma once

#include "engine/formats/csv.h"

#include <map>
#include <optional>

namespace ty {

/// A CSV table whose columns are picked one by one, by name if it has a header. Throws Error.
class CsvSheet {
public:
    /// A first row that holds one of the `expected` names is a header, whatever else it holds.
    CsvSheet(std::string_view content, const std::vector<std::string>& expected);

    /// Empty if the table has no header.
    const std::vector<std::string>& header() const { return header_; }
    const std::vector<CsvRow>& rows() const { return rows_; }
    std::size_t width() const { return rows_.front().cells.size(); }

    /// The index of the column with this name. Case is ignored if there is no exact match. Throws Error if
    /// several columns match.
    std::optional<std::size_t> find(const std::string& name) const;

    /// The indices of these columns. Throws Error, listing any that are missing.
    std::vector<std::size_t> require(const std::vector<std::string>& names) const;

    /// "column 3, price"
    std::string describe(std::size_t column) const;

    /// Rows × these columns.
    Tensor numbers(std::span<const std::size_t> columns, ElementType element) const;
    void setCell(std::size_t row, std::size_t column, std::string text) {
        rows_[row].cells[column] = std::move(text);
    }

private:
    std::vector<std::string> header_;
    std::multimap<std::string, std::size_t> columns_; ///< Column indices by their names in lower case.
    std::vector<CsvRow> rows_;
    char separator_;
};

} // namespace ty
