#include "engine/io/onnx/export/file.h"

#include "engine/io/companion_files.h"
#include "engine/io/model_file.h"
#include "engine/io/onnx/export/export.h"
#include "engine/io/onnx/tensor.h"

#include <deque>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

constexpr std::string_view externalDataSuffix = ".data";

/// Lets runtimes map the data instead of copying it.
constexpr std::uint64_t externalAlignment = 4096;

/// A larger file is assumed to have no external data, and is not parsed to look for any.
constexpr std::uint64_t maxSearchedModelBytes = std::uint64_t{1} << 28;

/// The content of a file, as views of buffers that others own.
struct FilePieces {
    std::vector<std::string_view> views;
    std::uint64_t size = 0;

    void add(std::string_view view) {
        views.push_back(view);
        size += view.size();
    }
};

/// The tag and length that protobuf writes before a bytes field or a nested message.
std::string fieldHeader(int field, std::uint64_t bytes) {
    constexpr unsigned lengthDelimited = 2;
    std::string header(1, static_cast<char>(static_cast<unsigned>(field) << 3U | lengthDelimited));
    for (; bytes >= 0x80; bytes >>= 7U)
        header.push_back(static_cast<char>((bytes & 0x7fU) | 0x80U));
    header.push_back(static_cast<char>(bytes));
    return header;
}

struct LargeInitializer {
    onnx::TensorProto header;
    std::string_view data;
};

LargeInitializer withoutCopying(const std::string& name, const Tensor& tensor,
                                std::deque<std::string>& kept) {
    LargeInitializer initializer{{}, asText(tensor.bytes())};
    onnx::TensorProto& header = initializer.header;
    header.set_name(name);
    if (isLowBit(tensor.element())) {
        fillOnnxTensor(header, tensor);
        initializer.data = kept.emplace_back(std::move(*header.mutable_raw_data()));
        header.clear_raw_data();
    } else {
        header.set_data_type(traitsOf(tensor.element()).onnxCode);
        header.mutable_dims()->Assign(tensor.extents().begin(), tensor.extents().end());
    }
    return initializer;
}

/// Protobuf accepts fields in any order, so the graph is written last in the model, and the large
/// initializers last in the graph.
FilePieces piecesOfModel(onnx::ModelProto& model, const std::vector<LargeInitializer>& initializers,
                         std::deque<std::string>& kept) {
    FilePieces graph;
    graph.add(kept.emplace_back(model.graph().SerializeAsString()));
    for (const auto& [header, data] : initializers) {
        const std::string start =
            header.SerializeAsString() + fieldHeader(onnx::TensorProto::kRawDataFieldNumber, data.size());
        graph.add(kept.emplace_back(
            fieldHeader(onnx::GraphProto::kInitializerFieldNumber, start.size() + data.size()) + start));
        graph.add(data);
    }
    onnx::GraphProto* detached = model.release_graph();
    FilePieces whole;
    whole.add(kept.emplace_back(model.SerializeAsString() +
                                fieldHeader(onnx::ModelProto::kGraphFieldNumber, graph.size)));
    model.set_allocated_graph(detached);
    for (const std::string_view view : graph.views)
        whole.add(view);
    return whole;
}

FilePieces moveToDataFile(onnx::ModelProto& model, const std::vector<LargeInitializer>& initializers,
                          const std::string& name) {
    static const std::string zeros(externalAlignment, '\0');
    FilePieces file;
    for (const auto& [header, data] : initializers) {
        file.add(std::string_view(zeros).substr(0, (externalAlignment - file.size % externalAlignment) %
                                                       externalAlignment));
        onnx::TensorProto& proto = *model.mutable_graph()->add_initializer() = header;
        proto.set_data_location(onnx::TensorProto::EXTERNAL);
        for (const auto& [key, value] :
             {std::pair("location", name), std::pair("offset", std::to_string(file.size)),
              std::pair("length", std::to_string(data.size()))}) {
            auto& entry = *proto.add_external_data();
            entry.set_key(key);
            entry.set_value(value);
        }
        file.add(data);
    }
    return file;
}

/// The name of the model's external data file. Empty if there is no readable model, or it has no such file.
std::string dataFileNamedBy(const Path& path) {
    std::error_code failure;
    const std::uintmax_t size = std::filesystem::file_size(path, failure);
    onnx::ModelProto old;
    try {
        if (failure || size > maxSearchedModelBytes || !old.ParseFromString(readFile(path)))
            return {};
    } catch (const Error&) {
        return {};
    }
    for (const auto& initializer : old.graph().initializer()) {
        for (const auto& entry : initializer.external_data()) {
            if (entry.key() == "location")
                return entry.value();
        }
    }
    return {};
}

} // namespace

void writeOnnxFile(const Path& path, onnx::ModelProto model, const Initializers& large,
                   std::uint64_t maxFileBytes) {
    const auto requireOneMessage = [&] {
        if (model.ByteSizeLong() > maxOnnxFileBytes)
            fail("its strings and attributes alone take more than the 2 GB that an ONNX file holds");
    };
    requireOneMessage();
    const Path file = realPath(path);
    const std::string obsolete = dataFileNamedBy(file);
    std::deque<std::string> kept;
    std::vector<LargeInitializer> initializers;
    for (const auto& [name, tensor] : large)
        initializers.push_back(withoutCopying(name, tensor, kept));
    FilePieces pieces = piecesOfModel(model, initializers, kept);
    if (pieces.size > maxFileBytes && !large.empty()) {
        const std::string name = companionName(file, large, externalDataSuffix);
        const FilePieces data = moveToDataFile(model, initializers, name);
        requireOneMessage();
        replaceFile(fileBeside(file, name), data.views, file);
        pieces = piecesOfModel(model, {}, kept);
    }
    replaceFile(path, pieces.views);
    removeUnlessNamed(file.parent_path(), obsolete, {onnxExtension, externalDataSuffix});
}

} // namespace ty
