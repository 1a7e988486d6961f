#pragma once

#include "engine/data/inputs/column_encoding.h"
#include "engine/data/sources/table_layout.h"

/// The parts of the reader of tables. They throw Error, without the file's name.
namespace ty {

/// One table, with what its columns are for.
struct Table {
    Path path;
    CsvSheet sheet;
    TableLayout layout;
    std::vector<std::int64_t> heldOut; ///< The rows, in order, that nothing may be fitted on.

    void forEachTrainingRow(const std::function<void(const CsvRow&)>& visit) const;
};

/// Whether a table that is read for this purpose has labels to give.
bool hasLabels(const CsvSheet& sheet, const TableLayout& layout, DataPurpose purpose);

/// Reads the label column. The first table sets the data's classes, and a second one must use those. Rows
/// without a label are added to `unlabelled`.
Column readLabels(const Table& table, const DataRequest& request, bool isFirst, DataSet& data,
                  std::vector<std::int64_t>& unlabelled);

/// The Input's own encoding, or in training one that is fitted to the table, which `fit` then describes.
TableEncoding encodingFor(const Table& table, const DataRequest& request, DataFit& fit);

Column readFeatures(const Table& table, const TableEncoding& encoding, const Node& input, Texts& remarks);

} // namespace ty
