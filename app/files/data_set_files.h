#pragma once

#include "app/files/background_work.h"
#include "widgets/run/training_run.h"

namespace ty::app {

/// Chooses the document's data set. The workers read it, and the document only refers to it.
class DataSetFiles : public QObject {
public:
    DataSetFiles(ui::Document& document, ui::LiveRun& live, ui::TrainingRun& training, BackgroundWork& work);

    /// A table goes through the importer first. An untrained model is then fitted to the data.
    void use(const Path& path);
    void choose(bool isFolder);
    void clear();

    /// Whether the data is a table, whose columns review() shows in the importer again.
    bool isTable() const;
    void review() { use(Path(document_.model().data.path)); }

    /// Resizes the model for the data. A trained model is left as it is, with a notice.
    void fitModel();

    /// Runs samples of the latest test or study on the canvas.
    void runSamples(const QString& title, const std::vector<std::int64_t>& samples, std::int64_t shown);

private:
    ui::Document& document_;
    ui::LiveRun& live_;
    ui::TrainingRun& training_;
    BackgroundWork& work_;
};

} // namespace ty::app
