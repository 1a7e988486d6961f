#pragma once

#include "engine/core/tensor.h"
#include "engine/formats/csv_cells.h"

/// Numbers as spreadsheets write them, with a point or a comma for the decimal mark.
namespace ty {

/// Whether the cell is a number with either decimal mark. "true" and "false" count as numbers.
bool isCsvNumber(std::string_view cell);

/// Parses these columns, which every row must have, into a rows × columns tensor. Throws Error if a cell does
/// not fit `element`, or if the decimal mark is ambiguous.
Tensor numbersOfCsv(const std::vector<CsvRow>& rows, char separator, std::span<const std::size_t> columns,
                    ElementType element);

} // namespace ty
