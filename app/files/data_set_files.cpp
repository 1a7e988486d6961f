#include "app/files/data_set_files.h"

#include "app/files/dialogs.h"
#include "app/files/table_importer.h"
#include "engine/data/model_needs.h"
#include "engine/io/tensor_file.h"
#include "widgets/common/plain_text.h"
#include "widgets/edits/data_edits.h"

namespace ty::app {

DataSetFiles::DataSetFiles(ui::Document& document, ui::LiveRun& live, ui::TrainingRun& training,
                           BackgroundWork& work)
    : document_(document), live_(live), training_(training), work_(work) {
    const auto sayIfMissing = [this](ui::Change change) {
        const Path& path = document_.model().data.path;
        if (change == ui::Change::Replaced && !path.empty() && live_.settings().data.path.empty())
            emit document_.noticed(ui::toQt(std::format(
                "Its data, {}, is not there. Drop it on the window to use it again.", path.string())));
    };
    connect(&document, &ui::Document::changed, this, sayIfMissing, Qt::QueuedConnection);
}

bool DataSetFiles::isTable() const { return isCsvFile(document_.model().data.path); }

void DataSetFiles::use(const Path& path) {
    const DataReference& before = document_.model().data;
    // Data that was moved keeps its choices of columns.
    std::optional<DataReference> data =
        DataReference{path, path.filename() == before.path.filename() ? before.columns : ColumnChoices()};
    if (isCsvFile(path))
        data = TableImporter(work_, document_.graph(), *data).ask();
    const bool isSame = data == before;
    if (!data || !document_.attempt([&] { ui::setDataSet(document_, *data); }))
        return;
    if (isSame)
        live_.reloadData();
    if (isUntrained(document_.graph()))
        training_.fit();
    else if (const std::optional<NodeId> output = ui::presentingOutputOf(document_.graph()))
        ui::selectAnswer(document_, *output);
}

void DataSetFiles::choose(bool isFolder) {
    const QString path =
        isFolder
            ? chooseFolder(work_.window(), "Choose a folder of data")
            : chooseFileToOpen(work_.window(), "Choose a file of data",
                               {"Tables, text and arrays (*.csv *.tsv *.txt *.npy *.npz *.safetensors)"});
    if (!path.isEmpty())
        use(realPath(toPath(path)));
}

void DataSetFiles::clear() {
    document_.attempt([&] { ui::setDataSet(document_, {}); });
}

void DataSetFiles::fitModel() {
    if (isUntrained(document_.graph()))
        training_.fit();
    else
        emit document_.refused("Only an untrained model of layers from the palette is resized. Reset "
                               "weights, under Train, makes it untrained.");
}

void DataSetFiles::runSamples(const QString& title, const std::vector<std::int64_t>& samples,
                              std::int64_t shown) {
    if (samples.empty() || document_.isLocked())
        return;
    // A document without data was tested on the sample.
    if (document_.model().data.path.empty())
        document_.attempt([&] { ui::setDataSet(document_, {sampleDataName}); });
    live_.runSamples(title, samples, shown);
}

} // namespace ty::app
