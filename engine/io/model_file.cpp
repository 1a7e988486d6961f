#include "engine/io/model_file.h"

#include "engine/core/error.h"
#include "engine/io/document.h"
#include "engine/io/lazy_model.h"
#include "engine/io/onnx_export.h"
#include "engine/io/onnx_import.h"
#include "engine/io/onnx_metadata.h"
#include "engine/io/onnx_stream.h"
#include "engine/ops/builtin.h"

#include <onnx/onnx_pb.h>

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

Model readOnnxModel(const Path& path, const Registry& registry, const Progress& progress,
                    bool isLazy = false) {
    ReadWeights weights;
    onnx::ModelProto proto = readOnnxFile(path, weights, progress, isLazy);
    Model model{.metadata = readOnnxMetadata(proto)};
    model.graph = importOnnx(proto, path.parent_path(), registry, progress, weights);
    adoptInterfaceSettings(model, registry);
    return model;
}

[[noreturn]] void refuseModelExtension() {
    fail("a model must be a {} document or an {} file", documentExtension, onnxExtension);
}

} // namespace

Model loadModel(const Path& path, const Registry& registry, const Progress& progress) {
    return blaming(path.string(), [&]() -> Model {
        refuseWellKnownStrangers(readFileStart(path));
        if (extensionOf(path) == onnxExtension)
            return readOnnxModel(path, registry, progress);
        if (extensionOf(path) != documentExtension)
            refuseModelExtension();
        return withRealsRestored(readDocument(readFile(path), path), registry);
    });
}

Model loadModelLazily(const Path& path, const Registry& registry) {
    if (extensionOf(path) != onnxExtension)
        return loadModel(path, registry);
    return blaming(path.string(), [&] {
        refuseWellKnownStrangers(readFileStart(path));
        return readOnnxModel(path, registry, {}, true);
    });
}

Texts saveModel(const Path& path, const Model& model) {
    return blaming(path.string(), [&] {
        if (extensionOf(path) == onnxExtension)
            return exportOnnx(path, model, builtinOperators());
        if (extensionOf(path) != documentExtension)
            refuseModelExtension();
        writeDocument(path, model);
        return Texts();
    });
}

} // namespace ty
