#pragma once

#include "app/files/background_work.h"

namespace ty::app {

/// Files that hold a part of the document or of a run: an Input's data, weights, and single tensors.
/// Whatever is read becomes one undo step. A failure is shown, and changes nothing.
class DataFiles {
public:
    DataFiles(ui::Document& document, ui::LiveRun& live, BackgroundWork& work)
        : document_(document), live_(live), work_(work) {}

    /// A tensor's file, images or folders of them become the Input's samples. A .txt file names its classes.
    void giveToInput(NodeId input, const QStringList& paths);
    void chooseForInput(NodeId input, bool isFolder);

    void saveTensor(const QString& name, const Tensor& tensor);

    /// By name, from safetensors, and reports what matched.
    void loadWeights(const QString& path);
    void chooseAndLoadWeights();
    void saveWeights(const QString& suggestedStem);

private:
    void giveClassNames(NodeId input, const QString& path);
    void yieldSizesToSamples(const Node& input);

    ui::Document& document_;
    ui::LiveRun& live_;
    BackgroundWork& work_;
};

} // namespace ty::app
