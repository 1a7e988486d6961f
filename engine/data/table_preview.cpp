#include "engine/data/table_preview.h"

#include "engine/data/sources/table_data.h"
#include "engine/formats/csv_numbers.h"

#include <algorithm>

namespace ty {
namespace {

/// The table may come before the model that it is for.
DataRequest requestOfPreview(const Graph& graph, const ColumnChoices& choices) {
    DataRequest request{{.inputs = {Node()}, .mayRegress = true, .isUntrained = true}, {choices}};
    try {
        Graph unfitted = graph;
        if (isUntrained(graph))
            forgetFit(unfitted);
        request.model = needsOf(unfitted, request.choices.loss);
        request.model.isUntrained = isUntrained(graph);
    } catch (const Error&) {
        return request;
    }
    return request;
}

ColumnRole likelyRoleOf(const CsvSheet& sheet, std::size_t column, const ColumnChoices& choices) {
    const auto isAmong = [&](const Texts& names) {
        return std::ranges::any_of(
            names, [&](const std::string& name) { return columnCalled(sheet, name) == column; });
    };
    if (isAmong({choices.label}) && !choices.label.empty())
        return ColumnRole::Target;
    if (isAmong(choices.ignored))
        return ColumnRole::Ignored;
    const CellKind kind = kindOfColumn(sheet, column);
    if (isAmong(choices.texts) || (kind == CellKind::Text && !isAmong(choices.categories)))
        return ColumnRole::Text;
    return isAmong(choices.categories) || kind == CellKind::Category ? ColumnRole::Category
                                                                     : ColumnRole::Number;
}

void describeTable(const Table& table, const DataRequest& request, TablePreview& preview) {
    const TableLayout& layout = table.layout;
    std::ranges::copy(layout.remarks, std::back_inserter(preview.remarks));
    for (std::size_t column = 0; column < preview.columns.size(); ++column) {
        ColumnRole& role = preview.columns[column].role;
        const bool isFeature = std::ranges::count(layout.features, column) > 0;
        role = column == layout.label ? ColumnRole::Target
               : !isFeature           ? ColumnRole::Ignored
               : layout.holdsText     ? ColumnRole::Text
                                      : role;
    }
    DataSet data;
    if (hasLabels(table.sheet, layout, request.purpose))
        readLabels(table, request, true, data, data.unlabelled[0]);
    std::ranges::copy(data.remarks, std::back_inserter(preview.remarks));
    preview.isRegression = data.fit.target.has_value();
    preview.classCount = std::max(data.fit.classCount, std::ssize(data.names.classes));
    for (const std::size_t column : layout.holdsText ? layout.features : std::vector<std::size_t>())
        table.sheet.forEachRow([&](const CsvRow& row) { textInCell(row, column); });
    if (layout.holdsText)
        return;
    const TableEncoding encoding = encodingFor(table, request, data.fit);
    Texts counted;
    readFeatures(table, encoding, request.model.inputs[0], counted);
    for (std::size_t index = 0; index < encoding.size(); ++index) {
        ColumnPreview& column = preview.columns[layout.features[index]];
        column.role = encoding[index].categories ? ColumnRole::Category : ColumnRole::Number;
        column.width = encoding[index].width();
    }
    preview.width = widthOf(encoding);
}

} // namespace

CsvSheet openSheet(const Path& path, const Graph& graph, const ColumnChoices& choices,
                   const Progress& progress) {
    return {TextFile::open(path, choices.encoding),
            expectedColumnNames(requestOfPreview(graph, choices), nullptr), progress};
}

TablePreview previewOf(CsvSheet sheet, const Graph& graph, const ColumnChoices& choices) {
    sheet.keepOnlySomeRows();
    TablePreview preview{.columns = std::vector<ColumnPreview>(sheet.width()), .remarks = sheet.remarks()};
    try {
        for (std::size_t column = 0; column < sheet.width(); ++column) {
            ColumnPreview& shown = preview.columns[column];
            shown.role = likelyRoleOf(sheet, column, choices);
            shown.gaps = std::ranges::count_if(sheet.someRows(), [&](const CsvRow& row) {
                return shown.role == ColumnRole::Category ? row.cells[column].empty()
                                                          : isCsvGap(row.cells[column]);
            });
        }
        const DataRequest request = requestOfPreview(graph, choices);
        TableLayout layout = layoutOf(sheet, request, nullptr);
        std::vector<std::int64_t> heldOut = samplesSetAside(sheet.rowCount(), request.choices);
        describeTable({{}, std::move(sheet), std::move(layout), std::move(heldOut)}, request, preview);
    } catch (const Error& error) {
        preview.problem = error.what();
    }
    return preview;
}

void setColumnRole(ColumnChoices& choices, const CsvSheet& sheet, std::size_t column, ColumnRole role) {
    const bool isNamed = !sheet.header().empty() && !sheet.header()[column].empty() &&
                         isUtf8(sheet.header()[column]) &&
                         std::ranges::count(sheet.header(), sheet.header()[column]) == 1;
    const std::string name = isNamed ? sheet.header()[column] : std::to_string(column + 1);
    const auto isIt = [&](const std::string& other) {
        return other == name || columnCalled(sheet, other) == column;
    };
    for (Texts* names : {&choices.ignored, &choices.categories, &choices.texts})
        std::erase_if(*names, isIt);
    if (role == ColumnRole::Target || isIt(choices.label))
        choices.label = role == ColumnRole::Target ? name : "";
    if (role == ColumnRole::Text && choices.texts.size() > 1)
        choices.texts.erase(choices.texts.begin());
    if (role != ColumnRole::Number && role != ColumnRole::Target)
        (role == ColumnRole::Ignored ? choices.ignored
         : role == ColumnRole::Text  ? choices.texts
                                     : choices.categories)
            .push_back(name);
}

} // namespace ty
