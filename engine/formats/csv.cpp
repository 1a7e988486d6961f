#include "engine/formats/csv.h"

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/formats/csv_numbers.h"
#include "engine/formats/text_file.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace ty {
namespace {

constexpr std::string_view decimalCommaHint = "; if its commas are decimal marks, make sep=; its first line";

bool isFilled(const std::string& cell) { return !cell.empty(); }

bool isNumberOrEmpty(const std::string& cell) { return cell.empty() || isCsvNumber(cell); }

/// Scores a separator by how many of the first rows it splits into numbers, and then by how many it splits to
/// one length.
std::pair<int, int> scoreOfSeparator(std::string_view text, char separator, bool isCutShort) {
    std::pair<int, int> score;
    std::map<std::size_t, int> rowsOfLength;
    int rowsLeft = 100;
    const auto count = [&](const CsvRow& row) {
        if (row.filledCount() > 1) {
            score.first += std::ranges::all_of(row.cells, isNumberOrEmpty) ? 1 : 0;
            if (separator != ' ')
                score.second = std::max(score.second, ++rowsOfLength[row.cells.size()]);
        }
        return --rowsLeft > 0;
    };
    try {
        forEachCsvRow(text, separator, count, isCutShort);
    } catch (const Error&) {
        return {}; // With this separator, the quotes do not pair up.
    }
    return score;
}

/// Free text contains semicolons too, so a separator is accepted only if it splits several rows to the same
/// length.
char separatorOfStrings(std::string_view text) {
    for (const char tried : {'\t', ';'}) {
        std::multiset<std::size_t> lengths;
        try {
            forEachCsvRow(text, tried, [&](const CsvRow& row) {
                return *lengths.insert(row.hasTextAfterQuote ? 0 : row.cells.size()) > 1;
            });
        } catch (const Error&) {
            continue;
        }
        if (lengths.size() > 1 && *lengths.begin() == *lengths.rbegin())
            return tried;
    }
    return ',';
}

/// Whether the cell is a number, possibly with a typo or a unit, or marks a missing value. Such a cell is
/// never a column name.
bool looksLikeData(const std::string& cell) {
    const std::size_t start = cell.find_first_not_of("+-.,$('");
    return isCsvNumber(cell) || isCsvGap(cell) || lowerCase(cell) == "none" ||
           (start != std::string::npos && cell[start] >= '0' && cell[start] <= '9');
}

/// Whether the cells from `first` on are 0, 1, 2, …, as pandas names columns that have no names.
bool countsColumns(const CsvRow& row, std::size_t first) {
    for (std::size_t index = first; index < row.cells.size(); ++index) {
        if (row.cells[index] != std::to_string(index - first))
            return false;
    }
    return row.cells.size() > 1;
}

bool isHeading(const CsvRow& row) {
    const auto isName = [](const std::string& cell) { return !cell.empty() && !looksLikeData(cell); };
    return row.cells[0] == "#" || row.cells[0].starts_with("# ") ||
           (std::ranges::any_of(row.cells, isName) && std::ranges::none_of(row.cells, isCsvNumber));
}

/// The number of rows up to the last heading before the first row of numbers. A first data row with a typo
/// therefore stays data, and its error is reported.
std::size_t headingRowCount(const std::vector<CsvRow>& rows) {
    std::size_t count = 0;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        const CsvRow& row = rows[index];
        const bool numbersColumns = row.cells[0].empty() && countsColumns(row, 1) &&
                                    index + 1 < rows.size() && !rows[index + 1].cells[0].empty();
        if (isHeading(row) || numbersColumns)
            count = index + 1;
        else if (std::ranges::count_if(row.cells, isCsvNumber) > 1 ||
                 std::ranges::all_of(row.cells, isNumberOrEmpty))
            break;
    }
    return count;
}

void refuseDoubtfulHeader(const std::vector<CsvRow>& rows) {
    const auto hasOnlyFractions = [](const CsvRow& row) {
        return std::ranges::all_of(
            row.cells, [](const std::string& cell) { return cell.find('.') != std::string::npos; });
    };
    if (rows.size() > 1 && countsColumns(rows[0], 0) &&
        std::all_of(rows.begin() + 1, rows.end(), hasOnlyFractions))
        fail("line {} could be data, or the column numbers that pandas writes; remove it, or start it with "
             "0.0",
             rows[0].line);
}

/// The half-open range from the row's first non-empty cell to its last.
std::pair<std::size_t, std::size_t> filledRange(const CsvRow& row) {
    const auto& cells = row.cells;
    return {std::ranges::find_if(cells, isFilled) - cells.begin(),
            cells.rend() - std::find_if(cells.rbegin(), cells.rend(), isFilled)};
}

void requireEqualLengths(const std::vector<CsvRow>& rows, char separator) {
    for (const CsvRow& row : rows)
        requireEqualLength(row, rows[0], separator);
}

CsvTable numbersUnderHeadings(std::vector<CsvRow> rows, char separator, ElementType element) {
    std::erase_if(rows, [](const CsvRow& row) { return std::ranges::none_of(row.cells, isFilled); });
    const std::size_t headings = headingRowCount(rows);
    if (headings == rows.size())
        fail("it holds no row of numbers");
    const CsvRow header = headings > 0 ? rows[headings - 1] : CsvRow();
    rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(headings));
    if (headings == 0)
        refuseDoubtfulHeader(rows);

    // Empty columns at the edges are a spreadsheet's margin, or a separator at each line's end.
    auto [first, end] = filledRange(rows[0]);
    for (const CsvRow& row : rows) {
        first = std::min(first, filledRange(row).first);
        end = std::max(end, filledRange(row).second);
    }
    const auto [firstNamed, endNamed] = filledRange(header);
    const bool hasRowLabels = firstNamed == first + 1 && endNamed == end;
    first += hasRowLabels ? 1 : 0;
    if (std::ranges::count_if(header.cells, isFilled) > 1 &&
        separator != ' ') { // A column with a name in the header is kept even if it is empty.
        first = std::min(first, firstNamed);
        end = std::max(end, endNamed);
    }
    for (CsvRow& row : rows)
        row.cells.resize(std::min(row.cells.size(), end));
    requireEqualLengths(rows, separator);
    std::vector<std::size_t> columns(rows[0].cells.size() - std::min(first, rows[0].cells.size()));
    std::iota(columns.begin(), columns.end(), first);
    CsvTable table{numbersOfCsv(rows, separator, columns, element)};
    if (headings > 0)
        table.remark = std::format("the numbers start on line {}{}", rows[0].line,
                                   hasRowLabels ? ", after a column of row labels" : "");
    return table;
}

/// Whether a spreadsheet would read the text as a formula, a number, a date or a boolean.
bool needsApostrophe(std::string_view text) {
    constexpr std::string_view starts = "=+-@\t\r\n .,($0123456789";
    text.remove_prefix(std::min(text.find_first_not_of('\''), text.size()));
    return !text.empty() && (starts.find(text[0]) != std::string_view::npos || lowerCase(text) == "true" ||
                             lowerCase(text) == "false");
}

Tensor stringsOfCsv(const std::vector<CsvRow>& rows) {
    if (rows.empty())
        fail("it holds no rows");
    requireEqualLengths(rows, {});
    std::vector<std::string> texts;
    for (const CsvRow& row : rows) {
        for (const std::string& cell : row.cells)
            texts.push_back(cell.substr(cell.starts_with('\'') && needsApostrophe(cell) ? 1 : 0));
    }
    return Tensor::fromStrings({std::ssize(rows), std::ssize(rows[0].cells)}, texts);
}

std::string quotedCell(std::string_view text) {
    std::string cell = needsApostrophe(text) ? "\"'" : "\"";
    for (const char letter : text)
        cell.append(letter == '"' ? 2 : 1, letter);
    return cell + '"';
}

std::pair<std::vector<CsvRow>, char> rowsOfCsv(std::string_view content, bool areStrings) {
    std::string text = decodeText(content);
    if (!areStrings && text.find('\0') != std::string::npos)
        fail("it is not text in UTF-8, or in UTF-16 with a byte-order mark");
    if (text.ends_with('\x1a')) // DOS's mark for the end of a file.
        text.pop_back();
    CsvDialect dialect = dialectOf(text, false);
    if (areStrings && dialect.skipped == 0)
        dialect.separator = separatorOfStrings(text);
    std::vector<CsvRow> rows;
    forEachCsvRow(std::string_view(text).substr(dialect.skipped), dialect.separator, [&](CsvRow& row) {
        rows.push_back(std::move(row));
        return true;
    });
    return {std::move(rows), dialect.separator};
}

/// Sizes for `dims` whose product is `count`. One unknown axis takes the remaining factor. Two unknown axes
/// are allowed only if the first is the batch, which then has size 1.
std::optional<Extents> sizesHolding(std::span<const Dim> dims, std::int64_t count, bool startsWithBatch) {
    Extents sizes;
    std::vector<std::size_t> open;
    for (const Dim& dim : dims) {
        if (!dim.isKnown())
            open.push_back(sizes.size());
        sizes.push_back(dim.isKnown() ? dim.size() : 1);
    }
    const std::int64_t fixed = elementCount(sizes);
    if (fixed == count)
        return sizes;
    const bool isDecided = open.size() == 1 || (open.size() == 2 && open[0] == 0 && startsWithBatch);
    if (!isDecided || fixed == 0 || count % fixed != 0)
        return std::nullopt;
    sizes[open.back()] = count / fixed;
    return sizes;
}

std::set<Extents> arrangementsOf(std::int64_t rows, std::int64_t columns, std::span<const Dim> shape) {
    std::set<Extents> found;
    for (std::size_t cut = 1; cut < shape.size(); ++cut) {
        std::optional<Extents> leading = sizesHolding(shape.first(cut), rows, true);
        const std::optional<Extents> trailing = sizesHolding(shape.subspan(cut), columns, false);
        if (leading && trailing) {
            leading->insert(leading->end(), trailing->begin(), trailing->end());
            found.insert(*leading);
        }
    }
    if (!found.empty() || (rows > 1 && columns > 1))
        return found;
    // A lone row or column is a flat list. It is not cut into several samples, which would hide a wrong
    // width.
    const std::optional<Extents> flat = sizesHolding(shape, rows * columns, true);
    if (flat &&
        (flat->empty() || shape[0].isKnown() || flat->front() == 1 || flat->front() == rows * columns))
        found.insert(*flat);
    return found;
}

} // namespace

CsvDialect dialectOf(std::string_view text, bool isCutShort) {
    if (lowerCase(text.substr(0, 4)) == "sep=" && text.find_first_of("\r\n") == 5)
        return {text[4], 5};
    const auto scoreOf = [&](char tried) { return scoreOfSeparator(text, tried, isCutShort); };
    // Ties go to the earlier separator. The comma is late in the list because it may be a decimal mark.
    const char best = std::ranges::max({'\t', ';', '|', ',', ' '}, {}, scoreOf);
    return {scoreOf(best) == std::pair(0, 0) ? ',' : best};
}

void requireEqualLength(const CsvRow& row, const CsvRow& first, char separator) {
    if (row.cells.size() != first.cells.size())
        fail("line {} has {}, but line {} has {}{}", row.line, formatCount(std::ssize(row.cells), "value"),
             first.line, first.cells.size(),
             separator == ',' && row.cells.size() + first.cells.size() == 3 ? decimalCommaHint : "");
}

CsvTable decodeCsv(std::string_view content, ElementType element) {
    const bool areStrings = element == ElementType::String;
    auto [rows, separator] = rowsOfCsv(content, areStrings);
    if (!areStrings)
        return numbersUnderHeadings(std::move(rows), separator, element);
    return {stringsOfCsv(rows), rows.size() > 1 ? "every row is taken as data, a header too" : ""};
}

Tensor arrangedAs(const Tensor& table, const Shape& shape) {
    const std::int64_t rows = table.extents()[0];
    const std::int64_t columns = table.extents()[1];
    const std::set<Extents> found = arrangementsOf(rows, columns, shape);
    const std::string size = std::format("{} of {}", formatCount(rows, "row"), formatCount(columns, "value"));
    if (found.empty())
        fail("{} cannot be arranged as {}{}", size, toString(shape),
             columns == 2 && isFloat(table.element()) && !arrangementsOf(rows, 1, shape).empty()
                 ? decimalCommaHint
                 : "");
    if (found.size() > 1)
        fail("{} could be {}; give the input a shape that decides it", size,
             join(found, " or ", [](const Extents& extents) { return toString(extents); }));
    return Tensor::fromBytes(table.element(), *found.begin(), table.serialised());
}

std::string encodeCsv(const Tensor& tensor) {
    const bool areStrings = tensor.element() == ElementType::String;
    if (!areStrings && !isNumber(tensor.element()))
        fail("CSV cannot hold a {}; use the pb format", nameOf(tensor.element()));
    const std::int64_t columns = tensor.extents().size() > 1 ? tensor.extents().back() : 1;
    // Without a byte-order mark, Excel does not read UTF-8.
    std::string text = areStrings ? "\xef\xbb\xbf" : "";
    for (std::int64_t at = 0; at < tensor.size(); ++at) {
        text += areStrings ? quotedCell(tensor.values<std::string_view>()[at]) : formatElement(tensor, at);
        text += (at + 1) % columns == 0 ? '\n' : ',';
    }
    return text;
}

} // namespace ty
