#include "engine/io/model_file.h"

#include "engine/core/error.h"
#include "engine/io/document.h"
#include "engine/io/onnx_import.h"

namespace ty {
namespace {

/// Many JSON tools rewrite 1.0 as 1.
Model withRealsRestored(Model model, const Registry& registry) {
    for (const NodeId id : model.graph.nodeIds()) {
        const Operator* definition = registry.find(model.graph.node(id));
        model.graph.update(id, [&](Node& node) {
            for (auto& [name, value] : node.attributes) {
                const AttributeSpec* spec = definition ? definition->attribute(name) : nullptr;
                if (spec && spec->kind == AttributeKind::Real && kindOf(value) == AttributeKind::Integer)
                    value = static_cast<float>(std::get<std::int64_t>(value));
            }
        });
    }
    return model;
}

} // namespace

Model loadModel(const Path& path, const Registry& registry, const Progress& progress) {
    return blaming(path.string(), [&]() -> Model {
        std::string content = readFile(path);
        refuseWellKnownStrangers(content);
        if (extensionOf(path) == onnxExtension)
            return {importOnnx(std::move(content), path.parent_path(), registry, progress), {}};
        if (extensionOf(path) == documentExtension)
            return withRealsRestored(readDocument(content, path), registry);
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
