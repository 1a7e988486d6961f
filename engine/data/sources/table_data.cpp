// The reader of CSV tables that have a sample on each row.

#include "engine/data/sources/table_data.h"

#include "engine/data/sources/text_data.h"

#include <algorithm>

namespace ty {
namespace {

Table openTable(const Path& path, const DataRequest& request, const TableLayout* training) {
    CsvSheet sheet(TextFile::open(path, request.choices.columns.encoding),
                   expectedColumnNames(request, training));
    TableLayout layout = layoutOf(sheet, request, training);
    return {path, std::move(sheet), std::move(layout)};
}

TextWalk textsOf(const Table& table, bool isTrainingOnly) {
    return [&table, isTrainingOnly](const TextVisitor& visit) {
        const auto visitRow = [&](const CsvRow& row) {
            Texts texts;
            for (const std::size_t column : table.layout.features)
                texts.push_back(textInCell(row, column));
            visit(texts);
        };
        isTrainingOnly ? table.forEachTrainingRow(visitRow) : table.sheet.forEachRow(visitRow);
    };
}

void locateByLine(DataPart& part, const Table& table) {
    // Rows mostly follow each other, so only those at which the line jumps are kept.
    const auto offsets = std::make_shared<std::vector<std::pair<std::int64_t, std::int64_t>>>();
    table.sheet.forEachRow([&](const CsvRow& row) {
        if (offsets->empty() || offsets->back().second != row.line - row.index)
            offsets->emplace_back(row.index, row.line - row.index);
    });
    const auto locate = [path = table.path, offsets](std::int64_t sample) {
        const auto next = std::ranges::upper_bound(*offsets, std::pair(sample, INT64_MAX));
        return std::format("{}: line {}", path.string(), sample + std::prev(next)->second);
    };
    for (Column& column : part.inputs)
        column.locate = locate;
    if (part.labels)
        part.labels->locate = locate;
}

} // namespace

void Table::forEachTrainingRow(const std::function<void(const CsvRow&)>& visit) const {
    sheet.forEachRow([&](const CsvRow& row) {
        if (!std::ranges::binary_search(heldOut, row.index))
            visit(row);
    });
}

DataSet readTables(const Path& first, const Path& second, const DataRequest& request) {
    std::vector<Table> tables;
    for (const Path& path : {first, second}) {
        const TableLayout* training = tables.empty() ? nullptr : &tables[0].layout;
        if (!path.empty())
            tables.push_back(
                withErrorContext(path.string(), [&] { return openTable(path, request, training); }));
    }
    const auto isLabelled = [&](const Table& table) {
        return hasLabels(table.sheet, table.layout, request.purpose);
    };
    if (tables.size() == 1 || (isLabelled(tables[0]) && !isLabelled(tables[1])))
        tables[0].heldOut = samplesSetAside(tables[0].sheet.rowCount(), request.choices);

    const TableLayout& layout = tables[0].layout;
    DataSet data{.names = {.columns = layout.featureNames, .label = layout.labelName},
                 .remarks = layout.remarks};
    DataRequest fitted = request;
    TableEncoding encoding;
    const auto read = [&](const Table& table, bool isFirst) {
        std::ranges::copy(table.sheet.remarks(), std::back_inserter(data.remarks));
        DataPart& part = isFirst ? data.training : data.test;
        if (isLabelled(table))
            part.labels = readLabels(table, request, isFirst, data, data.unlabelled.at(isFirst ? 0 : 1));
        if (isFirst && layout.holdsText)
            fitToSentences(textsOf(table, true), fitted, data.fit);
        else if (isFirst)
            encoding = encodingFor(table, request, data.fit);
        if (layout.holdsText) {
            part.inputs = columnsOfSentences(table.path, textsOf(table, false), fitted, data.remarks);
        } else {
            part.inputs = {readFeatures(table, encoding, request.model.inputs[0], data.remarks)};
            for (const Node& other : request.model.inputs | std::views::drop(1))
                part.inputs.push_back(constantColumnFor(other, part.inputs[0]));
        }
        locateByLine(part, table);
    };
    for (const Table& table : tables)
        withErrorContext(table.path.string(), [&] { read(table, &table == tables.data()); });
    return data;
}

} // namespace ty
