#pragma once

#include "engine/core/tensor.h"
#include "engine/formats/csv_cells.h"

/// Numbers as spreadsheets write them, with a point or a comma for the decimal mark.
namespace ty {

/// With either mark. True and false count.
bool isCsvNumber(std::string_view cell);

/// Of these columns, which every row has. Throws Error for a cell that the type does not hold, and where the
/// decimal mark cannot be told.
Tensor numbersOfCsv(const std::vector<CsvRow>& rows, char separator, std::span<const std::size_t> columns,
                    ElementType element);

} // namespace ty
