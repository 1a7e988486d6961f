#include "engine/formats/csv_sheet.h"

#include "engine/core/error.h"
#include "engine/core/os/files.h"
#include "engine/core/text.h"
#include "engine/formats/csv_numbers.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace ty {
namespace {

constexpr std::size_t mostColumnsListed = 12;

/// Drops title rows above the table, and empty columns to its right.
void dropMargins(std::vector<CsvRow>& rows) {
    const auto filledIn = [](const CsvRow& row) {
        return std::ranges::count_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
    };
    const auto wide = std::ranges::find_if(rows, [&](const CsvRow& row) { return filledIn(row) > 1; });
    if (wide != rows.end())
        rows.erase(rows.begin(), wide);
    while (!rows.empty() &&
           std::ranges::all_of(rows, [](const CsvRow& row) { return row.cells.back().empty(); })) {
        for (CsvRow& row : rows)
            row.cells.pop_back();
    }
}

/// Whether the first row has text above most of the second row's numbers, and so is a header. A data row with
/// one typo does not qualify, so its error is reported.
bool namesMostNumbers(const std::vector<CsvRow>& rows) {
    std::int64_t numbers = 0;
    std::int64_t names = 0;
    for (std::size_t at = 0; at < rows[0].cells.size(); ++at) {
        numbers += isCsvNumber(rows[1].cells[at]) ? 1 : 0;
        names += isCsvNumber(rows[1].cells[at]) && !isCsvNumber(rows[0].cells[at]) ? 1 : 0;
    }
    return 2 * names > numbers;
}

/// Whether the first row is pandas' default header, 0, 1, 2, …, possibly mixed with named columns.
bool hasPandasHeader(const std::vector<CsvRow>& rows) {
    constexpr std::size_t longestChanceCount = 7;
    const auto below = rows | std::views::drop(1);
    std::size_t counted = 0;
    for (std::size_t at = 0; at < rows[0].cells.size(); ++at) {
        const std::string& cell = rows[0].cells[at];
        if (cell == std::to_string(counted))
            ++counted;
        else if (isCsvNumber(cell) ||
                 std::ranges::any_of(below, [&](const CsvRow& row) { return row.cells[at] == cell; }))
            return false;
    }
    if (counted < rows[0].cells.size() || counted > longestChanceCount)
        return counted > 0;
    if (counted > 1 && std::ranges::all_of(below, [](const CsvRow& row) {
            return row.cells[1].find('.') != std::string::npos;
        }))
        fail("line {} could be data, or the column numbers that pandas writes; give the columns names, or "
             "start "
             "it with 0.0",
             rows[0].line);
    return false;
}

bool holdsExpectedName(const std::vector<CsvRow>& rows, const std::vector<std::string>& expected) {
    std::set<std::string> names;
    std::ranges::transform(expected, std::inserter(names, names.end()), lowerCase);
    for (std::size_t at = 0; at < rows[0].cells.size(); ++at) {
        const std::string& cell = rows[0].cells[at];
        // A single letter, or a cell that recurs below, is a class label and not a column name.
        if (cell.size() > 1 && !isCsvNumber(cell) && names.contains(lowerCase(cell)) &&
            std::ranges::none_of(rows | std::views::drop(1),
                                 [&](const CsvRow& row) { return row.cells[at] == cell; }))
            return true;
    }
    return false;
}

} // namespace

CsvSheet::CsvSheet(std::string_view content, const std::vector<std::string>& expected) {
    rejectKnownWrongFormats(content);
    CsvCells cells = splitCsv(content);
    rows_ = std::move(cells.rows);
    separator_ = cells.separator;
    dropMargins(rows_);
    if (rows_.empty())
        fail("it holds no rows");
    if (rows_.size() < 2 ||
        !(namesMostNumbers(rows_) || holdsExpectedName(rows_, expected) || hasPandasHeader(rows_)))
        return;
    header_ = std::move(rows_.front().cells);
    rows_.erase(rows_.begin());
    for (std::size_t column = 0; column < header_.size(); ++column)
        columns_.emplace(lowerCase(header_[column]), column);
}

std::optional<std::size_t> CsvSheet::find(const std::string& name) const {
    const auto [first, end] = columns_.equal_range(lowerCase(name));
    std::vector<std::size_t> found;
    for (const auto& [lowered, column] : std::ranges::subrange(first, end))
        found.push_back(column);
    if (const auto differs = [&](std::size_t column) { return header_[column] != name; };
        !std::ranges::all_of(found, differs))
        std::erase_if(found, differs);
    if (found.size() > 1)
        fail("columns {} and {} are both named '{}'", found[0] + 1, found[1] + 1, name);
    return found.empty() ? std::nullopt : std::optional(found[0]);
}

std::vector<std::size_t> CsvSheet::require(const std::vector<std::string>& names) const {
    std::vector<std::size_t> found;
    std::vector<std::string> missing;
    for (const std::string& name : names) {
        if (const std::optional<std::size_t> column = find(name))
            found.push_back(*column);
        else
            missing.push_back(name);
    }
    if (!missing.empty())
        fail("it has no column named {}, which the model takes; its own are {}",
             join(missing | std::views::take(mostColumnsListed), ", "),
             join(header_ | std::views::take(mostColumnsListed), ", "));
    return found;
}

std::string CsvSheet::describe(std::size_t column) const {
    return std::format("column {}{}", column + 1, header_.empty() ? "" : ", " + header_[column]);
}

Tensor CsvSheet::numbers(std::span<const std::size_t> columns, ElementType element) const {
    return numbersOfCsv(rows_, separator_, columns, element);
}

} // namespace ty
