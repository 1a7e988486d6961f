#pragma once

#include "engine/core/tensor.h"
#include "engine/formats/csv_cells.h"

/// Numbers as spreadsheets write them, with a point or a comma for the decimal mark.
namespace ty {

/// Whether the cell is a number with either decimal mark. It may have a currency sign or a percent sign, and
/// "true" and "false" count as numbers.
bool isCsvNumber(std::string_view cell);

/// Whether the cell is empty, or says that its value is missing, as NA and #DIV/0! do.
bool isCsvGap(std::string_view cell);

/// Detects the decimal mark of these columns. One cell such as 0,5 or 1.25 decides it, and 1,250 does not.
/// Throws Error if it is ambiguous.
char decimalMarkOf(const std::vector<CsvRow>& rows, char separator, std::span<const std::size_t> columns);

/// Throws Error, naming the cell, unless it is a number with this decimal mark.
double numberInCell(const CsvRow& row, std::size_t column, char decimalMark);

/// "line 3, column 2: "abc"", for a message.
std::string citedCell(const CsvRow& row, std::size_t column);

/// Parses these columns, which every row must have, into a rows × columns tensor. Throws Error if a cell does
/// not fit `element`, or if the decimal mark is ambiguous.
Tensor numbersOfCsv(const std::vector<CsvRow>& rows, char separator, std::span<const std::size_t> columns,
                    ElementType element);

} // namespace ty
