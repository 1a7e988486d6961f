#pragma once

#include "app/files/background_work.h"

namespace ty::app {

/// Reads and writes files that hold a part of the document or of a run: an Input's data, weights, and single
/// tensors. Each load is one undo step. A failure is shown to the user, and changes nothing.
class DataFiles {
public:
    DataFiles(ui::Document& document, ui::LiveRun& live, BackgroundWork& work)
        : document_(document), live_(live), work_(work) {}

    /// Makes a tensor file, images or folders of images the Input's samples. A .txt file gives class names
    /// instead, unless the Input holds strings.
    void giveToInput(NodeId input, const QStringList& paths);
    void chooseForInput(NodeId input, bool isFolder);

    /// Has the live run go through a data set. The worker reads it, and the document stays as it is.
    void giveToLiveRun(const QString& path);
    void chooseForLiveRun(bool isFolder);

    void saveTensor(const QString& name, const Tensor& tensor);

    /// Loads weights from a safetensors file, matching them by name, and reports what matched.
    void loadWeights(const QString& path);
    void chooseAndLoadWeights();
    void saveWeights(const QString& suggestedStem);

private:
    void giveClassNames(NodeId input, const QString& path);
    void clearSampledDims(const Node& input);

    ui::Document& document_;
    ui::LiveRun& live_;
    BackgroundWork& work_;
};

} // namespace ty::app
