#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/io/csv.h"
#include "engine/io/csv_numbers.h"
#include "engine/train/data_sources.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// A first row with one slip in it is data, to be reported. A header has names over most of the numbers.
bool startsWithHeader(const std::vector<CsvRow>& rows) {
    std::int64_t numbers = 0;
    std::int64_t names = 0;
    for (std::size_t at = 0; rows.size() > 1 && at < std::min(rows[0].cells.size(), rows[1].cells.size());
         ++at) {
        numbers += isCsvNumber(rows[1].cells[at]) ? 1 : 0;
        names += isCsvNumber(rows[1].cells[at]) && !isCsvNumber(rows[0].cells[at]) ? 1 : 0;
    }
    return 2 * names > numbers;
}

/// Titles above the table, and empty columns after it.
void dropMargins(std::vector<CsvRow>& rows) {
    const auto isFilled = [](const std::string& cell) { return !cell.empty(); };
    const auto isWide = [&](const CsvRow& row) { return std::ranges::count_if(row.cells, isFilled) > 1; };
    rows.erase(rows.begin(), std::ranges::find_if(rows, isWide));
    while (!rows.empty() &&
           std::ranges::none_of(rows, [&](const CsvRow& row) { return isFilled(row.cells.back()); })) {
        for (CsvRow& row : rows)
            row.cells.pop_back();
    }
}

std::size_t labelColumnOf(const Texts& header, std::size_t width, const std::string& wanted) {
    for (const std::string& name :
         wanted.empty() ? Texts{"label", "labels", "target", "class", "y"} : Texts{lowerCase(wanted)}) {
        if (const auto found = std::ranges::find(header, name, lowerCase); found != header.end())
            return found - header.begin();
    }
    if (wanted.empty())
        return width - 1;
    const std::size_t number = parseNumber<std::size_t>(wanted).value_or(0);
    if (number < 1 || number > width)
        fail("it has no column '{}'; give a number from 1 to {}{}{}", wanted, width,
             header.empty() ? "" : ", or one of ", join(header | std::views::take(12), ", "));
    return number - 1;
}

/// Labels that are words become the numbers of their classes, in the order of the alphabet.
void numberTheClasses(std::vector<CsvRow>& rows, std::size_t column, Texts& classes) {
    std::set<std::string> seen;
    for (const CsvRow& row : rows) {
        if (seen.insert(row.cells[column]).first->empty())
            fail("line {} has no label", row.line);
    }
    const auto isNumbered = [&](const CsvRow& row) { return isCsvNumber(row.cells[column]); };
    if (classes.empty() && 2 * std::ranges::count_if(rows, isNumbered) > std::ssize(rows))
        return;
    if (classes.empty())
        classes.assign(seen.begin(), seen.end());
    for (CsvRow& row : rows) {
        const auto found = std::ranges::lower_bound(classes, row.cells[column]);
        if (found == classes.end() || *found != row.cells[column])
            fail("line {} has the label '{}', which no training sample has", row.line, row.cells[column]);
        row.cells[column] = std::to_string(found - classes.begin());
    }
}

DataPart readTable(const Path& path, const std::string& label, DataSet& data) {
    const std::string content = readFile(path);
    refuseWellKnownStrangers(content);
    CsvCells cells = splitCsv(content);
    std::vector<CsvRow>& rows = cells.rows;
    dropMargins(rows);
    Texts header;
    if (startsWithHeader(rows)) {
        header = rows[0].cells;
        rows.erase(rows.begin());
    }
    const std::size_t first = !header.empty() && header[0].empty() ? 1 : 0; // As pandas writes its index.
    const std::size_t width = rows.empty() ? 0 : rows[0].cells.size();
    if (width < first + 2)
        fail("it needs rows with a label and at least one number");
    const std::size_t labelColumn = labelColumnOf(header, width, label);
    if (labelColumn < first)
        fail("its first column only numbers the rows, so it cannot be the label");
    if (label.empty() && data.training.inputs.empty())
        data.remarks.push_back(std::format("the labels are taken from column {}{}", labelColumn + 1,
                                           header.empty() ? "" : ", " + header[labelColumn]));
    numberTheClasses(rows, labelColumn, data.classes);
    const auto lines = std::make_shared<std::vector<std::int64_t>>();
    for (CsvRow& row : rows) {
        lines->push_back(row.line);
        row.cells.erase(row.cells.begin(), row.cells.begin() + static_cast<std::ptrdiff_t>(first));
    }
    const Tensor table = blaming(std::format("with column {} as the label", labelColumn + 1), [&] {
        return numbersOfCsv(rows, cells.separator, first + 1, ElementType::F32);
    });
    const std::int64_t features = table.extents()[1] - 1;
    const auto skipped = static_cast<std::int64_t>(labelColumn - first);
    const auto cellAt = [&](std::int64_t row, std::int64_t column) {
        const double value = table.at(row * (features + 1) + column);
        if (!std::isfinite(value))
            fail("line {}, column {} is {}", rows[row].line, column + 1 + first, value);
        return value;
    };
    DataPart part{{columnOf(Tensor::generate(ElementType::F32, {std::ssize(rows), features},
                                             [&](std::int64_t at) {
                                                 return cellAt(at / features,
                                                               at % features +
                                                                   (at % features < skipped ? 0 : 1));
                                             }),
                            path.string())},
                  columnOf(Tensor::generate(ElementType::F32, {std::ssize(rows)},
                                            [&](std::int64_t row) { return cellAt(row, skipped); }),
                           path.string())};
    part.inputs[0].locate = part.labels->locate = [path, lines](std::int64_t sample) {
        return std::format("{}: line {}", path.string(), (*lines)[sample]);
    };
    return part;
}

} // namespace

DataPart readCsvPart(const Path& path, const std::string& label, DataSet& data) {
    return blaming(path.string(), [&] { return readTable(path, label, data); });
}

} // namespace ty
