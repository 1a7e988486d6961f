#pragma once

#include "app/files/background_work.h"

namespace ty::app {

/// Reads and writes files that hold a part of the document or of a run: an Input's data, weights, and single
/// tensors. Each load is one undo step. A failure is shown to the user, and changes nothing.
class DataFiles {
public:
    DataFiles(ui::Document& document, BackgroundWork& work) : document_(document), work_(work) {}

    /// Makes a tensor file, a sound, images or folders of images the Input's samples. Unless the Input holds
    /// strings, a tokenizer.json gives it that tokenizer, and a .txt or another .json file gives class names.
    void giveToInput(NodeId input, const QStringList& paths);
    void chooseForInput(NodeId input, bool isFolder);

    void saveTensor(const QString& name, const Tensor& tensor);

    /// Loads weights from a safetensors file, matching them by name, and reports what matched.
    void loadWeights(const QString& path);
    void chooseAndLoadWeights();
    void saveWeights(const QString& suggestedStem);

private:
    void giveClassNames(NodeId input, const QString& path);
    void giveTokenizer(const QString& path);

    ui::Document& document_;
    BackgroundWork& work_;
};

} // namespace ty::app
