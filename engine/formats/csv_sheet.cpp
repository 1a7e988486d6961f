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

/// The table's first row, among the first rows of its file. A title has one cell, or less than half as many
/// as a header below it.
const CsvRow& firstRowOfTable(const std::vector<CsvRow>& rows) {
    std::int64_t widestTitle = 0;
    const std::int64_t widest = std::ranges::max(rows, {}, &CsvRow::filledCount).filledCount();
    for (const CsvRow& row : rows) {
        if (2 * widestTitle < row.filledCount() && row.filledCount() == widest &&
            std::ranges::none_of(row.cells, isCsvNumber))
            return row;
        widestTitle = std::max(widestTitle, row.filledCount());
    }
    const auto wide = std::ranges::find_if(rows, [](const CsvRow& row) { return row.filledCount() > 1; });
    return wide == rows.end() ? rows.front() : *wide;
}

const std::string& firstFilledCell(const CsvRow& row) {
    return *std::ranges::find_if_not(row.cells, &std::string::empty);
}

/// Keeps evenly spread rows within a budget, by dropping every other one whenever that is spent.
class RowSampler {
public:
    void offer(CsvRow row) {
        constexpr std::size_t mostBytes = std::size_t{32} << 20;
        constexpr std::size_t leastRows = 16;
        if (row.index % stride_ != 0)
            return;
        for (const std::string& cell : row.cells)
            bytes_ += sizeof(std::string) + cell.size();
        rows.push_back(std::move(row));
        if (bytes_ < mostBytes || rows.size() < 2 * leastRows)
            return;
        stride_ *= 2;
        bytes_ /= 2;
        std::erase_if(rows, [this](const CsvRow& kept) { return kept.index % stride_ != 0; });
    }

    std::vector<CsvRow> rows;

private:
    std::int64_t stride_ = 1;
    std::size_t bytes_ = 0;
};

/// Whether the first row of a table of words has a word of its own above a column of a few recurring ones.
bool namesRecurringWords(const std::vector<CsvRow>& rows) {
    constexpr std::size_t leastRecurrence = 4;
    if (std::ranges::any_of(rows[0].cells, isCsvNumber))
        return false;
    for (std::size_t at = 0; at < rows[0].cells.size(); ++at) {
        std::set<std::string_view> words;
        for (const CsvRow& row : rows | std::views::drop(1))
            words.insert(row.cells[at]);
        if (words.size() * leastRecurrence < rows.size() && !words.contains(rows[0].cells[at]))
            return true;
    }
    return false;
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

CsvSheet::CsvSheet(TextFile file, const Texts& expected, const Progress& progress) : file_(std::move(file)) {
    constexpr std::size_t mostTitleRows = 50;
    file_.read([this](std::string_view start, bool isLast) {
        if (!isLast && start.find_first_of("\r\n") == std::string_view::npos)
            return std::size_t{0};
        dialect_ = dialectOf(start, !isLast);
        return TextFile::stop;
    });
    std::vector<CsvRow> leading;
    scan([&](CsvRow& row) {
        leading.push_back(std::move(row));
        return leading.size() < mostTitleRows;
    });
    if (leading.empty())
        fail("it holds no rows");
    survey(firstRowOfTable(leading), progress);

    if (someRows_.size() < 2 || !(namesMostNumbers(someRows_) || holdsExpectedName(someRows_, expected) ||
                                  hasPandasHeader(someRows_) || namesRecurringWords(someRows_)))
        return;
    header_ = std::move(someRows_.front().cells);
    someRows_.erase(someRows_.begin());
    for (CsvRow& row : someRows_)
        --row.index;
    --rowCount_;
    ++firstLine_;
    for (std::size_t column = 0; column < header_.size(); ++column)
        columns_.emplace(lowerCase(header_[column]), column);
}

/// Visits the file's rows that have something in them, until `visit` returns false.
void CsvSheet::scan(const std::function<bool(CsvRow&)>& visit, const Progress& progress) const {
    std::int64_t line = 1;
    bool goesOn = true;
    const auto take = [&](CsvRow& row) { return goesOn = row.filledCount() == 0 || visit(row); };
    const auto readBlock = [&](std::string_view block, bool isLast) {
        if (block.find('\0') != std::string_view::npos)
            fail("it is not text in UTF-8, or in UTF-16 with a byte-order mark");
        if (isLast && block.ends_with('\x1a')) // DOS's mark for the end of a file.
            block.remove_suffix(1);
        const std::size_t skipped = line == 1 ? dialect_.skipped : 0;
        const CsvPlace rest = forEachCsvRow(block.substr(skipped), dialect_.separator, take, !isLast, line);
        line = rest.line;
        return !goesOn ? TextFile::stop : rest.offset == 0 ? 0 : skipped + rest.offset;
    };
    file_.read(readBlock, progress);
}

/// Counts and samples the rows from `first` on, and checks their lengths.
void CsvSheet::survey(const CsvRow& first, const Progress& progress) {
    constexpr std::size_t mostNoteRows = 20;
    firstLine_ = first.line;
    RowSampler sampler;
    CsvRow last;
    std::vector<CsvRow> notes; // They are notes only if no other row follows them.
    const auto take = [&](CsvRow& row) {
        requireEqualLength(row, first, dialect_.separator);
        while (std::ranges::any_of(row.cells | std::views::drop(width_), std::not_fn(&std::string::empty)))
            ++width_;
        row.index = rowCount_++;
        if (row.index > 0)
            sampler.offer(std::move(last));
        last = std::move(row);
    };
    const auto sort = [&](CsvRow& row) {
        if (row.line < first.line)
            return true;
        const bool mayBeNote = first.filledCount() > 2 && row.filledCount() == 1 &&
                               !isCsvNumber(firstFilledCell(row)) && notes.size() < mostNoteRows;
        notes.push_back(std::move(row));
        if (!mayBeNote) {
            std::ranges::for_each(notes, take);
            notes.clear();
        }
        return true;
    };
    scan(sort, progress);
    someRows_ = std::move(sampler.rows);
    dropTotals(last);
    if (!notes.empty())
        remarks_.push_back(std::format("the notes from line {} on are left out", notes[0].line));
    for (CsvRow& row : someRows_)
        row.cells.resize(width_);
}

/// Keeps the last row unless it sums up the others.
void CsvSheet::dropTotals(const CsvRow& last) {
    constexpr std::array words{"total",   "totals", "total:", "grand total", "sum",
                               "average", "mean",   "summe",  "gesamt"};
    const std::string& word = firstFilledCell(last);
    const auto isAlike = [&](const CsvRow& row) { return row.cells[&word - last.cells.data()] == word; };
    if (rowCount_ > 2 && std::ranges::count(words, lowerCase(word)) > 0 &&
        std::ranges::none_of(someRows_, isAlike)) {
        --rowCount_;
        remarks_.push_back(std::format("line {}, {}, sums up the others, and is left out", last.line, word));
    } else {
        someRows_.push_back(last);
    }
}

void CsvSheet::forEachRow(const std::function<void(const CsvRow&)>& visit) const {
    if (std::ssize(someRows_) == rowCount_) {
        std::ranges::for_each(someRows_, visit);
        return;
    }
    std::int64_t index = 0;
    scan([&](CsvRow& row) {
        if (row.line >= firstLine_ && row.cells.size() >= width_) {
            row.index = index++;
            visit(row);
        }
        return index < rowCount_;
    });
    if (index < rowCount_)
        fail("it changed while it was read");
}

void CsvSheet::keepOnlySomeRows() {
    rowCount_ = 0;
    for (CsvRow& row : someRows_)
        row.index = rowCount_++;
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

std::vector<std::size_t> CsvSheet::require(const Texts& names) const {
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
             join(missing | std::views::take(mostColumnsListed), ", "), describeHeader());
    return found;
}

std::string CsvSheet::describeHeader() const {
    const std::string names = join(header_ | std::views::take(mostColumnsListed), ", ");
    return std::ranges::all_of(header_, isUtf8) ? names : std::format("{}; {}", names, encodingAdvice);
}

std::string CsvSheet::describe(std::size_t column) const {
    return std::format("column {}{}", column + 1, header_.empty() ? "" : ", " + header_[column]);
}

char CsvSheet::decimalMark(std::span<const std::size_t> columns) const {
    return decimalMarkOf(someRows_, dialect_.separator, columns);
}

Tensor CsvSheet::numbers(std::span<const std::size_t> columns, ElementType element) const {
    std::vector<CsvRow> rows;
    forEachRow([&](const CsvRow& row) { rows.push_back(row); });
    return numbersOfCsv(rows, dialect_.separator, columns, element);
}

const std::string& textInCell(const CsvRow& row, std::size_t column) {
    if (!isUtf8(row.cells[column]))
        fail("{}: {}", citedCell(row, column), encodingAdvice);
    return row.cells[column];
}

} // namespace ty
