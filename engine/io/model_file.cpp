#include "engine/io/model_file.h"

#include "engine/core/error.h"
#include "engine/io/document.h"
#include "engine/io/onnx_import.h"

namespace ty {

Model loadModel(const Path& path, const Registry& registry) {
    return blaming(path.string(), [&]() -> Model {
        std::string content = readFile(path);
        refuseWellKnownStrangers(content);
        if (extensionOf(path) == onnxExtension)
            return {importOnnx(std::move(content), path.parent_path(), registry), {}};
        if (extensionOf(path) == documentExtension)
            return readDocument(content, path);
        fail("a model must be a {} document or an {} file", documentExtension, onnxExtension);
    });
}

void saveModel(const Path& path, const Model& model) {
    blaming(path.string(), [&] {
        if (extensionOf(path) != documentExtension)
            fail("only {} documents can be written", documentExtension);
        writeDocument(path, model);
    });
}

} // namespace ty
