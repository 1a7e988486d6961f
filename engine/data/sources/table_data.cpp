// The reader of CSV tables that have a sample on each row.

#include "engine/core/error.h"
#include "engine/core/text.h"
#include "engine/data/sources/table_layout.h"
#include "engine/formats/csv_numbers.h"
#include "engine/ops/control/interface.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// The class names in a label column. Empty if most labels are numbers, in which case any words among them
/// are reported later as errors.
Texts classesIn(const CsvSheet& sheet, std::size_t column, const ModelNeeds& model) {
    constexpr std::size_t mostRareClasses = 20;
    const std::vector<CsvRow>& rows = sheet.rows();
    if (2 * std::ranges::count_if(rows, [&](const CsvRow& row) { return isCsvNumber(row.cells[column]); }) >
        std::ssize(rows))
        return {};
    std::set<std::string> seen;
    for (const CsvRow& row : rows)
        seen.insert(row.cells[column]);
    const bool areModels =
        std::ranges::count(model.classes, *seen.begin()) > 0 || std::ssize(seen) == model.classCount;
    if (seen.size() > mostRareClasses && 2 * seen.size() > rows.size() && !areModels)
        fail(
            "{} has {} different texts in {}, so it holds no classes; name the label with --label, and leave "
            "this column out with --ignore",
            sheet.describe(column), formatCount(std::ssize(seen)), formatCount(std::ssize(rows), "row"));
    return {seen.begin(), seen.end()};
}

/// Labels that are words become the numbers of their classes.
void numberLabels(CsvSheet& sheet, std::size_t column, const Texts& classes) {
    for (std::size_t at = 0; at < sheet.rows().size(); ++at) {
        const CsvRow& row = sheet.rows()[at];
        if (row.cells[column].empty())
            fail("line {} has no label", row.line);
        if (classes.empty())
            continue;
        const auto found = std::ranges::lower_bound(classes, row.cells[column]);
        if (found == classes.end() || *found != row.cells[column])
            fail("line {} has the label '{}', which no training sample has", row.line, row.cells[column]);
        sheet.setCell(at, column, std::to_string(found - classes.begin()));
    }
}

DataPart partOf(const CsvSheet& sheet, const TableLayout& layout, const Path& path, const Node& input) {
    std::vector<std::size_t> columns = layout.features;
    if (layout.label)
        columns.push_back(*layout.label);
    for (const std::size_t column : layout.features) {
        if (std::ranges::none_of(sheet.rows(),
                                 [&](const CsvRow& row) { return isCsvNumber(row.cells[column]); }))
            fail("{} holds no numbers; leave it out with --ignore, or name it with --label",
                 sheet.describe(column));
    }
    // Ids past 2^24 need more digits than f32 has.
    const ElementType element =
        ops::statedElement(input) == ElementType::F32 ? ElementType::F32 : ElementType::F64;
    const Tensor table = sheet.numbers(columns, element);
    const auto lines = std::make_shared<std::vector<std::int64_t>>();
    std::ranges::transform(sheet.rows(), std::back_inserter(*lines), &CsvRow::line);
    const auto columnFrom = [&](std::int64_t first, const Extents& extents) {
        const std::int64_t width = elementCount(extents) / extents[0];
        Column column =
            columnOf(Tensor::generate(element, extents,
                                      [&](std::int64_t at) {
                                          const double value =
                                              table.at(at / width * std::ssize(columns) + first + at % width);
                                          if (!std::isfinite(value))
                                              fail("line {}, column {} is {}", (*lines)[at / width],
                                                   columns[first + at % width] + 1, value);
                                          return value;
                                      }),
                     path.string());
        column.locate = [path, lines](std::int64_t sample) {
            return std::format("{}: line {}", path.string(), (*lines)[sample]);
        };
        return column;
    };
    DataPart part{{columnFrom(0, {std::ssize(*lines), std::ssize(layout.features)})}};
    if (layout.label)
        part.labels = columnFrom(std::ssize(layout.features), {std::ssize(*lines)});
    return part;
}

DataPart readTable(const Path& path, const DataRequest& request, std::optional<TableLayout>& training,
                   DataSet& data) {
    const TableLayout* earlier = training ? &*training : nullptr;
    CsvSheet sheet(readFile(path), expectedColumnNames(request, earlier));
    TableLayout layout = layoutOf(sheet, request, earlier);
    if (!earlier) {
        training = layout;
        data.names = {.columns = layout.featureNames, .label = layout.labelName};
        data.remarks = layout.remarks;
    }
    // A table that is meant for prediction may have the label column, but leave it empty.
    if (layout.label &&
        (request.purpose > DataPurpose::Scoring || std::ranges::all_of(sheet.rows(), [&](const CsvRow& row) {
             return row.cells[*layout.label].empty();
         })))
        layout.label.reset();
    if (layout.label && !earlier)
        data.names.classes = classesIn(sheet, *layout.label, request.model);
    if (layout.label)
        numberLabels(sheet, *layout.label, data.names.classes);
    return partOf(sheet, layout, path, request.model.inputs[0]);
}

} // namespace

DataSet readTables(const Path& first, const Path& second, const DataRequest& request) {
    DataSet data;
    std::optional<TableLayout> layout;
    for (const auto& [path, part] : {std::pair{first, &data.training}, {second, &data.test}}) {
        if (!path.empty())
            *part = withErrorContext(path.string(), [&] { return readTable(path, request, layout, data); });
    }
    return data;
}

} // namespace ty
