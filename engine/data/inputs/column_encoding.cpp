#include "engine/data/inputs/column_encoding.h"

#include "engine/formats/csv_numbers.h"
#include "engine/formats/json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace ty {

TableEncoding tableEncodingOf(const Node& input) {
    const auto* text = attributeOf<std::string>(input, "column_encoding");
    TableEncoding encoding;
    const auto read = [&] {
        const Json columns = parseJson(*text);
        for (const Json& column : columns.get_ref<const Json::array_t&>()) {
            encoding.push_back(column.contains("categories")
                                   ? ColumnEncoding{.categories = column["categories"].get<Texts>()}
                                   : ColumnEncoding{column.at("fill").get<double>()});
            if (const std::optional<Texts>& names = encoding.back().categories;
                names && !std::ranges::is_sorted(*names))
                fail("its categories are not in order");
        }
    };
    if (text)
        withErrorContext(input.name + ": column_encoding", [&] { readingJson(read); });
    return encoding;
}

std::string toAttribute(const TableEncoding& encoding) {
    Json columns = Json::array();
    for (const auto& [fill, categories] : encoding)
        columns.push_back(categories ? Json{{"categories", *categories}} : Json{{"fill", fill.value_or(0)}});
    return columns.dump();
}

std::int64_t widthOf(const TableEncoding& encoding) {
    std::int64_t width = 0;
    for (const ColumnEncoding& column : encoding)
        width += column.width();
    return width;
}

CellReader::CellReader(const CsvSheet& sheet, std::vector<std::size_t> columns, TableEncoding encoding,
                       std::optional<std::size_t> numericLabel)
    : columns_(std::move(columns)),
      encoding_(std::move(encoding)),
      gaps_(columns_.size()),
      strangers_(columns_.size()) {
    if (columns_.size() != encoding_.size())
        fail("it has {} for the model, which was trained on {}", formatCount(std::ssize(columns_), "column"),
             encoding_.size());
    std::vector<std::size_t> numeric;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        if (!encoding_[index].categories)
            numeric.push_back(columns_[index]);
    }
    if (numericLabel)
        numeric.push_back(*numericLabel);
    decimalMark_ = sheet.decimalMark(numeric);
}

double CellReader::read(const CsvRow& row, std::size_t index) {
    const auto& [fill, categories] = encoding_[index];
    const std::size_t column = columns_[index];
    if (categories) {
        const std::string& word = textInCell(row, column);
        const auto found = std::ranges::lower_bound(*categories, word);
        if (found != categories->end() && *found == word)
            return static_cast<double>(found - categories->begin());
        ++(word.empty() ? gaps_ : strangers_)[index];
        return -1;
    }
    if (fill && isCsvGap(row.cells[column])) {
        ++gaps_[index];
        return *fill;
    }
    const double number = numberInCell(row, column, decimalMark_);
    if (!std::isfinite(number))
        fail("line {}, column {} is {}", row.line, column + 1, number);
    return number;
}

Texts CellReader::remarks(const CsvSheet& sheet) const {
    Texts remarks;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        const std::string column = sheet.describe(columns_[index]);
        if (const std::optional<double>& fill = encoding_[index].fill; gaps_[index] > 0)
            remarks.push_back(
                std::format("{}, has {}, {}", column, formatCount(gaps_[index], "empty cell"),
                            fill ? std::format("filled with the training part's mean of {:.6g}", *fill)
                                 : "taken as no category"));
        if (strangers_[index] > 0)
            remarks.push_back(std::format("{}, has a category that the training part lacks in {}", column,
                                          formatCount(strangers_[index], "row")));
    }
    return remarks;
}

void writeFeatures(const TableEncoding& encoding, const std::function<double(std::size_t)>& cellAt,
                   ElementType element, std::byte* target) {
    std::int64_t feature = 0;
    for (std::size_t index = 0; index < encoding.size(); ++index) {
        const double cell = cellAt(index);
        for (std::int64_t place = 0; place < encoding[index].width(); ++place)
            storeElement(element, target, feature++,
                         !encoding[index].categories          ? cell
                         : cell == static_cast<double>(place) ? 1
                                                              : 0);
    }
}

} // namespace ty
