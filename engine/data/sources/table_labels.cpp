// The part of the reader of tables that turns a column into labels.

#include "engine/data/running_moments.h"
#include "engine/data/sources/table_data.h"
#include "engine/formats/csv_numbers.h"

#include <algorithm>

namespace ty {
namespace {

/// The class names in a label column. Empty if most labels are numbers, in which case any words among them
/// are reported later as errors.
Texts classesIn(const CsvSheet& sheet, std::size_t column, const ModelNeeds& model) {
    constexpr std::size_t mostRareClasses = 20;
    constexpr std::size_t mostClasses = 1 << 16;
    if (kindOfColumn(sheet, column) == CellKind::Number)
        return {};
    std::set<std::string> seen;
    sheet.forEachRow([&](const CsvRow& row) {
        if (!row.cells[column].empty() && seen.size() <= mostClasses)
            seen.insert(textInCell(row, column));
    });
    const bool areModels =
        std::ranges::count(model.classes, *seen.begin()) > 0 || std::ssize(seen) == model.classCount;
    if (seen.size() > mostClasses ||
        (seen.size() > mostRareClasses && 2 * std::ssize(seen) > sheet.rowCount() && !areModels))
        fail(
            "{} has {} different texts in {}, so it holds no classes; name the label with --label, and leave "
            "this column out with --ignore",
            sheet.describe(column), formatCount(std::ssize(seen)), formatCount(sheet.rowCount(), "row"));
    return {seen.begin(), seen.end()};
}

double numberOfClass(const CsvRow& row, std::size_t column, const Texts& classes) {
    const auto found = std::ranges::lower_bound(classes, textInCell(row, column));
    if (found == classes.end() || *found != row.cells[column])
        fail("line {} has the label '{}', which no training sample has", row.line, row.cells[column]);
    return static_cast<double>(found - classes.begin());
}

/// Numbers of classes are whole, start near zero and recur. Anything else is a quantity.
void fitNumericLabels(const std::vector<double>& labels, const Table& table, const ModelNeeds& model,
                      DataFit& fit) {
    RunningMoments moments;
    std::vector<double> different;
    for (std::int64_t row = 0; row < std::ssize(labels); ++row) {
        if (!std::isnan(labels[row]) && !std::ranges::binary_search(table.heldOut, row))
            moments.add(labels[row]);
        if (!std::isnan(labels[row]))
            different.push_back(labels[row]);
    }
    std::ranges::sort(different);
    different.erase(std::ranges::unique(different).begin(), different.end());
    const bool areWhole = different.front() >= 0 && std::ranges::all_of(different, [](double label) {
                              return label == std::floor(label);
                          });
    const auto count = static_cast<double>(different.size());
    const bool suitsScores = different.back() < static_cast<double>(model.classCount.value_or(0));
    const bool recur = different.back() < 2 * count && 4 * count <= static_cast<double>(labels.size());
    if (!model.regresses && areWhole && (suitsScores || recur))
        fit.classCount = static_cast<std::int64_t>(different.back()) + 1;
    else if (model.regresses || model.mayRegress)
        fit.target = moments.scaling();
}

} // namespace

bool hasLabels(const CsvSheet& sheet, const TableLayout& layout, DataPurpose purpose) {
    // A table that is meant for prediction may have the label column, but leave it empty.
    return layout.label && purpose <= DataPurpose::Scoring &&
           !std::ranges::all_of(sheet.someRows(),
                                [&](const CsvRow& row) { return isCsvGap(row.cells[*layout.label]); });
}

Column readLabels(const Table& table, const DataRequest& request, bool isFirst, DataSet& data,
                  std::vector<std::int64_t>& unlabelled) {
    const std::size_t column = table.layout.label.value_or(0);
    if (isFirst)
        data.names.classes = classesIn(table.sheet, column, request.model);
    const Texts& classes = data.names.classes;
    // The other columns of numbers may be what shows the decimal mark.
    std::vector<std::size_t> numeric{column};
    for (const std::size_t feature : classes.empty() ? table.layout.features : std::vector<std::size_t>()) {
        if (const std::string& cell = table.sheet.someRows().front().cells[feature];
            isCsvGap(cell) || isCsvNumber(cell))
            numeric.push_back(feature);
    }
    const char mark = classes.empty() ? table.sheet.decimalMark(numeric) : '.';
    std::vector<double> labels;
    labels.reserve(table.sheet.rowCount());
    table.sheet.forEachRow([&](const CsvRow& row) {
        if (classes.empty() ? isCsvGap(row.cells[column]) : row.cells[column].empty()) {
            unlabelled.push_back(row.index);
            labels.push_back(NAN);
            return;
        }
        labels.push_back(classes.empty() ? numberInCell(row, column, mark)
                                         : numberOfClass(row, column, classes));
        if (!std::isfinite(labels.back()))
            fail("line {}, column {} is {}", row.line, column + 1, labels.back());
    });
    if (!unlabelled.empty())
        data.remarks.push_back(std::format("{} without a label {} left out",
                                           formatCount(std::ssize(unlabelled), "row"),
                                           unlabelled.size() == 1 ? "is" : "are"));
    if (isFirst && classes.empty() && request.purpose == DataPurpose::Training)
        fitNumericLabels(labels, table, request.model, data.fit);
    return columnOf(Tensor::fromValues(ElementType::F64, {std::ssize(labels)}, labels), table.path.string());
}

} // namespace ty
