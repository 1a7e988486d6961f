#include "engine/formats/csv_numbers.h"

#include "engine/core/error.h"
#include "engine/core/escapes.h"
#include "engine/core/text.h"

#include <algorithm>
#include <cmath>

namespace ty {
namespace {

/// Whether the digits are a whole number in groups of three, such as 12,345,678.
bool isInThousands(std::string_view digits, char mark) {
    const std::size_t first = digits.find(mark);
    if (first == 0 || first > 3 || digits[0] == '0' || (digits.size() - first) % 4 != 0)
        return false;
    for (std::size_t at = 0; at < digits.size(); ++at) {
        if (at % 4 == first % 4 ? digits[at] != mark : digits[at] < '0' || digits[at] > '9')
            return false;
    }
    return true;
}

/// Takes `unit` from either end of the cell, with any space beside it. Returns whether it was there.
bool takeUnit(std::string_view& cell, std::string_view unit) {
    const auto take = [&cell](std::string_view part) {
        const std::size_t before = cell.size();
        if (cell.starts_with(part))
            cell.remove_prefix(part.size());
        else if (cell.ends_with(part))
            cell.remove_suffix(part.size());
        return cell.size() < before;
    };
    if (!take(unit))
        return false;
    for (const std::string_view space : {" ", "\u00a0", "\u202f"})
        take(space);
    return true;
}

/// The cell as C would write it, if it is a number with this decimal mark.
std::optional<std::string> plainNumber(std::string_view cell, char decimalMark) {
    constexpr std::string_view typesetMinus = "−";
    std::string sign;
    if (cell.starts_with('-') || cell.starts_with(typesetMinus))
        sign = "-";
    if (cell.starts_with('+') || !sign.empty())
        cell.remove_prefix(cell.starts_with(typesetMinus) ? typesetMinus.size() : 1);
    const bool isPercentage = takeUnit(cell, "%");
    for (const std::string_view currency : {"$", "€", "£", "¥"})
        takeUnit(cell, currency);
    std::string digits = lowerCase(cell);
    if (sign.empty() && (digits == "true" || digits == "false"))
        return digits == "true" ? "1" : "0";
    const char groupMark = decimalMark == '.' ? ',' : '.';
    for (const std::string_view unbreakableSpace : {"\u00a0", "\u202f"}) {
        while (digits.find(unbreakableSpace) != std::string::npos)
            digits.replace(digits.find(unbreakableSpace), unbreakableSpace.size(), 1, groupMark);
    }
    if (digits.find(groupMark) != std::string::npos) {
        const std::size_t wholeDigits = std::min(digits.find(decimalMark), digits.size());
        if (digits.rfind(groupMark) > wholeDigits || !isInThousands(digits.substr(0, wholeDigits), groupMark))
            return std::nullopt;
        std::erase(digits, groupMark);
    }
    std::ranges::replace(digits, ',', '.');
    digits += isPercentage ? "e-2" : "";
    return parseNumber<double>(sign + digits) ? std::optional(sign + digits) : std::nullopt;
}

std::string requireNumber(const CsvRow& row, std::size_t column, char decimalMark) {
    const std::string& cell = row.cells[column];
    if (const std::optional<std::string> plain = plainNumber(cell, decimalMark))
        return *plain;
    if (cell.empty())
        fail("line {}, column {} is empty", row.line, column + 1);
    if (isCsvNumber(cell))
        fail("{} does not go with the decimal {} of other cells", citedCell(row, column),
             decimalMark == '.' ? "points" : "commas");
    fail("{} is not a number", citedCell(row, column));
}

/// Returns false if the number does not fit `element`. Integer types accept 3.0 and 3e+00, and float types
/// round tiny values to zero.
bool storeCsvNumber(ElementType element, std::byte* data, std::int64_t index, const std::string& plain) {
    const double value = parseNumber<double>(plain).value_or(0);
    if (!isFloat(element) && plain.find_first_not_of("-0123456789") == std::string::npos &&
        bytesOf(element) == sizeof(std::int64_t))
        return parseNumberInto(element, data, index, plain); // A double would lose digits.
    storeElement(element, data, index, value);
    const double stored = loadElement(element, data, index);
    return isFloat(element) ? std::isfinite(stored) == std::isfinite(value)
                            : stored == value && std::abs(value) <= 0x1p53;
}

} // namespace

std::string citedCell(const CsvRow& row, std::size_t column) {
    return std::format("line {}, column {}: {}", row.line, column + 1,
                       quoteBytes(row.cells[column].substr(0, 40)));
}

char decimalMarkOf(const std::vector<CsvRow>& rows, char separator, std::span<const std::size_t> columns) {
    std::string doubtful;
    const char customary = separator == ';' ? ',' : '.';
    for (const CsvRow& row : rows) {
        for (const std::size_t index : columns) {
            const std::string& cell = row.cells[index];
            if (cell.find_first_of(".,") == std::string::npos)
                continue;
            const bool takesPoint = plainNumber(cell, '.').has_value();
            if (takesPoint != plainNumber(cell, ',').has_value())
                return takesPoint ? '.' : ',';
            if (takesPoint && doubtful.empty() && cell.find(customary) == std::string::npos)
                doubtful = citedCell(row, index);
        }
    }
    if (!doubtful.empty())
        fail("{} could have a decimal mark or a thousands separator; save the file with commas between "
             "columns, decimal points and no thousands separators",
             doubtful);
    return customary;
}

bool isCsvGap(std::string_view cell) {
    constexpr std::array marks{"",     "na",      "n/a",     "nan",   "null",   "?",     "-",
                               "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"};
    return std::ranges::count(marks, lowerCase(cell.substr(0, 8))) > 0;
}

double numberInCell(const CsvRow& row, std::size_t column, char decimalMark) {
    const std::string& cell = row.cells[column];
    const bool isPlain = decimalMark == '.' || cell.find('.') == std::string::npos;
    if (const std::optional<double> number = isPlain ? parseNumber<double>(cell) : std::nullopt)
        return *number;
    return parseNumber<double>(requireNumber(row, column, decimalMark)).value_or(0);
}

bool isCsvNumber(std::string_view cell) {
    return parseNumber<double>(cell) || plainNumber(cell, '.') || plainNumber(cell, ',');
}

Tensor numbersOfCsv(const std::vector<CsvRow>& rows, char separator, std::span<const std::size_t> columns,
                    ElementType element) {
    const char mark = decimalMarkOf(rows, separator, columns);
    const auto store = [&](const CsvRow& row, std::size_t index, std::byte* data, std::int64_t at) {
        if (!storeCsvNumber(element, data, at, requireNumber(row, index, mark)))
            fail("{} is not a number that {} holds", citedCell(row, index), nameOf(element));
    };
    return {element, {std::ssize(rows), std::ssize(columns)}, [&](std::byte* data) {
                std::int64_t at = 0;
                for (const CsvRow& row : rows) {
                    for (const std::size_t index : columns)
                        store(row, index, data, at++);
                }
            }};
}

} // namespace ty
