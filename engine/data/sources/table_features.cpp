// The part of the reader of tables that turns columns into features.

#include "engine/core/os/spool.h"
#include "engine/data/batches.h"
#include "engine/data/running_moments.h"
#include "engine/data/sources/table_data.h"
#include "engine/formats/csv_numbers.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"

#include <algorithm>

namespace ty {
namespace {

constexpr std::size_t mostCategories = 1'024;

[[noreturn]] void refuseWords(const CsvSheet& sheet, std::size_t column) {
    fail("{} holds no numbers{}; leave it out with --ignore, or name it with --label", sheet.describe(column),
         kindOfColumn(sheet, column) == CellKind::Text ? ", and too many different texts to be categories"
                                                       : "");
}

CellReader cellReaderOf(const Table& table, const TableEncoding& encoding) {
    const std::optional<std::size_t>& label = table.layout.label;
    return {table.sheet, table.layout.features, encoding,
            label && kindOfColumn(table.sheet, *label) == CellKind::Number ? label : std::nullopt};
}

/// Says which columns hold categories, and leaves those to be listed.
TableEncoding rolesOfColumns(const Table& table, const DataRequest& request, const TableEncoding& earlier) {
    std::set<std::optional<std::size_t>> stated;
    for (const std::string& name : request.choices.columns.categories) {
        if (!stated.insert(columnCalled(table.sheet, name)).first->has_value())
            fail("it has no column '{}' to take categories from", name);
    }
    TableEncoding encoding;
    for (const std::size_t column : table.layout.features) {
        const CellKind kind = kindOfColumn(table.sheet, column);
        const bool isStated =
            stated.contains(column) || (!earlier.empty() && earlier[encoding.size()].categories);
        if (kind == CellKind::Text && !isStated)
            refuseWords(table.sheet, column);
        encoding.push_back(isStated || kind == CellKind::Category ? ColumnEncoding{.categories = Texts()}
                                                                  : ColumnEncoding{0});
    }
    return encoding;
}

void fitEncoding(const Table& table, TableEncoding& encoding, DataFit& fit) {
    const std::vector<std::size_t>& columns = table.layout.features;
    CellReader cells = cellReaderOf(table, encoding);
    std::vector<RunningMoments> moments(columns.size());
    std::vector<std::set<std::string>> words(columns.size());
    table.forEachTrainingRow([&](const CsvRow& row) {
        for (std::size_t index = 0; index < columns.size(); ++index) {
            const std::string& cell = row.cells[columns[index]];
            if (!encoding[index].categories && !isCsvGap(cell)) {
                moments[index].add(cells.read(row, index));
                continue;
            }
            fit.hasCategoriesOrGaps = true;
            if (encoding[index].categories && !cell.empty() &&
                words[index].insert(textInCell(row, columns[index])).second &&
                words[index].size() > mostCategories)
                fail("{} has more than {} categories; leave it out with --ignore",
                     table.sheet.describe(columns[index]), formatCount(mostCategories));
        }
    });
    for (std::size_t index = 0; index < columns.size(); ++index) {
        if (moments[index].count == 0 && words[index].empty())
            fail("{} is empty in the training part; leave it out with --ignore",
                 table.sheet.describe(columns[index]));
        encoding[index] = words[index].empty()
                              ? ColumnEncoding{moments[index].mean}
                              : ColumnEncoding{.categories = Texts(words[index].begin(), words[index].end())};
        fit.features.insert(fit.features.end(), encoding[index].width(), moments[index].scaling());
    }
    fit.input["column_encoding"] = toAttribute(encoding);
}

void requireWidth(const Table& table, const TableEncoding& encoding, const Node& input) {
    if (std::ranges::none_of(encoding,
                             [](const ColumnEncoding& column) { return column.categories.has_value(); }) ||
        fitSample({widthOf(encoding)}, input))
        return;
    Texts parts;
    for (std::size_t index = 0; index < encoding.size(); ++index) {
        if (encoding[index].categories)
            parts.push_back(std::format("{} for {}", encoding[index].width(),
                                        table.sheet.describe(table.layout.features[index])));
    }
    fail("its columns make {} features, with {}, but {} is {}; make that N×{}, or leave columns out with "
         "--ignore",
         widthOf(encoding), join(parts, " and "), input.name, toString(ops::settingOf<Shape>(input, "shape")),
         widthOf(encoding));
}

} // namespace

TableEncoding encodingFor(const Table& table, const DataRequest& request, DataFit& fit) {
    const Node& input = request.model.inputs[0];
    TableEncoding encoding = tableEncodingOf(input);
    const bool trains = request.purpose == DataPurpose::Training;
    const Texts& names = table.layout.featureNames;
    if (trains && (encoding.size() != table.layout.features.size() ||
                   (!names.empty() && names != ops::settingOf<Texts>(input, "columns"))))
        encoding.clear();
    if (trains && (encoding.empty() || request.model.isUntrained) &&
        (isFloat(ops::statedElement(input)) || (request.model.isUntrained && !request.model.embedsInput))) {
        encoding = rolesOfColumns(table, request, encoding);
        fitEncoding(table, encoding, fit);
    }
    if (!encoding.empty() && encoding.size() == table.layout.features.size() && !request.model.isUntrained)
        requireWidth(table, encoding, input);
    if (!encoding.empty())
        return encoding;
    for (const std::size_t column : table.layout.features) {
        if (std::ranges::none_of(table.sheet.someRows(),
                                 [&](const CsvRow& row) { return isCsvNumber(row.cells[column]); }))
            refuseWords(table.sheet, column);
    }
    return TableEncoding(table.layout.features.size());
}

/// Each row is parsed once, and kept as a number for each column. Categories are spread out as it is read.
Column readFeatures(const Table& table, const TableEncoding& encoding, const Node& input, Texts& remarks) {
    // Ids past 2^24 need more digits than f32 has.
    const ElementType element =
        ops::statedElement(input) == ElementType::F32 ? ElementType::F32 : ElementType::F64;
    CellReader cells = cellReaderOf(table, encoding);
    const auto spool = std::make_shared<Spool>();
    std::vector<std::byte> packed(encoding.size() * bytesOf(element));
    table.sheet.forEachRow([&](const CsvRow& row) {
        for (std::int64_t index = 0; index < std::ssize(encoding); ++index) {
            storeElement(element, packed.data(), index, cells.read(row, index));
            if (!std::isfinite(loadElement(element, packed.data(), index)))
                fail("{} is not a number that {} holds", citedCell(row, table.layout.features[index]),
                     nameOf(element));
        }
        spool->append(packed);
    });
    std::ranges::copy(cells.remarks(table.sheet), std::back_inserter(remarks));

    Column column{table.path.string(), element, table.sheet.rowCount(), {widthOf(encoding)}};
    const bool isPlain =
        std::ranges::none_of(encoding, [](const ColumnEncoding& one) { return one.categories.has_value(); });
    column.read = [spool, encoding, element, isPlain, bytes = packed.size()](std::int64_t sample,
                                                                             std::byte* target) {
        if (isPlain)
            return spool->read(sample * bytes, {target, bytes});
        std::vector<std::byte> row(bytes);
        spool->read(sample * bytes, row);
        writeFeatures(
            encoding,
            [&](std::size_t index) {
                return loadElement(element, row.data(), static_cast<std::int64_t>(index));
            },
            element, target);
    };
    static constexpr std::int64_t mostCellsShown = 12;
    if (std::ssize(encoding) > mostCellsShown && isPlain)
        return column;
    column.textOf = [spool, encoding, element, bytes = packed.size()](std::int64_t sample) {
        std::vector<std::byte> row(bytes);
        spool->read(sample * bytes, row);
        return join(std::views::iota(std::int64_t{0}, std::ssize(encoding)) |
                        std::views::take(mostCellsShown),
                    " · ", [&](std::int64_t index) {
                        const double cell = loadElement(element, row.data(), index);
                        const std::optional<Texts>& names = encoding[index].categories;
                        return !names     ? std::format("{:.6g}", cell)
                               : cell < 0 ? "–"
                                          : (*names)[static_cast<std::size_t>(cell)];
                    });
    };
    return column;
}

} // namespace ty
