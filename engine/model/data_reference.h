#pragma once

#include "engine/core/os/files.h"
#include "engine/core/text.h"

namespace ty {

/// The path that stands for the data set that comes with the program.
inline constexpr std::string_view sampleDataName = "sample";

/// What a user says about the columns of a data set. A column is given by its name, or its number from 1.
struct ColumnChoices {
    std::string label; ///< A column, an array's name, or a .npy file.
    Texts ignored;
    Texts categories;     ///< Columns of numbers that are only codes.
    Texts texts;          ///< The column with a sentence, or the two with a pair.
    std::string encoding; ///< Of a table or text without a byte-order mark. Empty for UTF-8.

    bool operator==(const ColumnChoices&) const = default;
};

/// Which data a model works on.
struct DataReference {
    Path path; ///< Absolute, or sampleDataName. Empty for none.
    ColumnChoices columns;

    bool operator==(const DataReference&) const = default;
};

} // namespace ty
