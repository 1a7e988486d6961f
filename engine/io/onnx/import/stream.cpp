#include "engine/io/onnx/import/stream.h"

#include "engine/core/error.h"
#include "engine/io/onnx/import/lifting.h"
#include "engine/io/onnx/tensor.h"

#include <atomic>
#include <fstream>
#include <mutex>
#include <onnx/onnx_pb.h>

namespace ty {
namespace {

constexpr std::uint64_t minStreamedBytes = 16 * 1024;

/// The model's file, kept open while any lazy weight may read it, so that replacing the file on disk does no
/// harm.
struct SharedFile {
    explicit SharedFile(const Path& path) : stream(path, std::ios::binary | std::ios::ate) {}

    std::ifstream stream;
    std::mutex mutex;
    int serial = ++opened;
    static inline std::atomic<int> opened;
};

/// Parses the protobuf fields that lead to the initializers, and hands all others to protobuf. Throws Error
/// at anything unusual, so that the caller can fall back to a plain parse.
class OnnxStream {
public:
    OnnxStream(const Path& path, ReadWeights& weights, const Progress& progress, bool isLazy)
        : shared_(std::make_shared<SharedFile>(path)),
          file_(shared_->stream),
          weights_(weights),
          progress_(progress),
          isLazy_(isLazy) {
        require(file_.good());
        size_ = file_.tellg();
        file_.seekg(0);
    }

    onnx::ModelProto readModel() {
        onnx::ModelProto model;
        readMessage(model, size_, onnx::ModelProto::kGraphFieldNumber, [&](std::uint64_t graphEnd) {
            onnx::GraphProto& graph = *model.mutable_graph();
            readMessage(graph, graphEnd, onnx::GraphProto::kInitializerFieldNumber,
                        [&](std::uint64_t end) { readInitializer(graph, end); });
        });
        require(model.has_graph() && !needsLifting(model));
        return model;
    }

private:
    static void require(bool holds) {
        if (!holds)
            fail("it cannot be streamed");
    }

    void read(char* target, std::uint64_t count) {
        require(count <= size_ - offset_ && file_.read(target, static_cast<std::streamsize>(count)));
        offset_ += count;
    }

    void copy(std::uint64_t count, std::string& copied) {
        require(count <= size_ - offset_);
        copied.resize(copied.size() + count);
        read(copied.data() + copied.size() - count, count);
    }

    std::uint64_t copyVarint(std::string& copied) {
        std::uint64_t number = 0;
        for (unsigned shift = 0;; shift += 7) {
            require(shift < 64);
            copy(1, copied);
            const auto byte = static_cast<std::uint8_t>(copied.back());
            number |= std::uint64_t{byte & 0x7fU} << shift;
            if (byte < 0x80)
                return number;
        }
    }

    /// Reads a message up to the file offset `end`. For each occurrence of `field`, the fields before it are
    /// merged into `message`, and `readInner` is called with the offset at which the field ends.
    template <class Message, class ReadInner>
    void readMessage(Message& message, std::uint64_t end, int field, const ReadInner& readInner) {
        enum WireType : std::uint8_t { Number = 0, EightBytes = 1, LengthDelimited = 2, FourBytes = 5 };
        std::string copied;
        while (offset_ < end) {
            const std::size_t before = copied.size();
            const std::uint64_t tag = copyVarint(copied);
            const std::uint64_t type = tag & 7U;
            if (type == Number) {
                copyVarint(copied);
            } else if (type != LengthDelimited) {
                require(type == EightBytes || type == FourBytes);
                copy(type == EightBytes ? 8 : 4, copied);
            } else if (const std::uint64_t length = copyVarint(copied);
                       std::cmp_not_equal(tag >> 3U, field)) {
                copy(length, copied);
            } else {
                copied.resize(before);
                require(length <= size_ - offset_ && message.MergeFromString(copied));
                copied.clear();
                readInner(offset_ + length);
            }
        }
        require(offset_ == end && message.MergeFromString(copied));
    }

    Tensor takeWeight(ElementType element, const Extents& extents, std::uint64_t bytes) {
        if (!isLazy_)
            return {element, extents, [&](std::byte* data) { read(reinterpret_cast<char*>(data), bytes); }};
        const auto start = static_cast<std::streamoff>(std::exchange(offset_, offset_ + bytes));
        require(extents.size() <= maxRank && file_.seekg(static_cast<std::streamoff>(offset_)));
        const auto fill = [file = shared_, start, bytes](std::byte* data) {
            const std::scoped_lock lock(file->mutex);
            if (!file->stream.seekg(start).read(reinterpret_cast<char*>(data),
                                                static_cast<std::streamsize>(bytes)))
                fail("the model's file was cut short while it was being read");
        };
        return Tensor::deferred({element, toShape(extents)},
                                std::format("file {} at {}", shared_->serial, start), fill);
    }

    void readInitializer(onnx::GraphProto& graph, std::uint64_t end) {
        const int index = graph.initializer_size();
        onnx::TensorProto& proto = *graph.add_initializer();
        readMessage(proto, end, onnx::TensorProto::kRawDataFieldNumber, [&](std::uint64_t dataEnd) {
            const std::uint64_t bytes = dataEnd - offset_;
            if (bytes < minStreamedBytes)
                return copy(bytes, *proto.mutable_raw_data() = {});
            const ElementType element = elementFromOnnx(proto.data_type());
            const Extents extents(proto.dims().begin(), proto.dims().end());
            require(isNumber(element) && bitsOf(element) >= 8 &&
                    bytes == elementCount(extents) * bytesOf(element));
            weights_[index] = takeWeight(element, extents, bytes);
        });
        if (const auto found = weights_.find(index); found != weights_.end())
            require(!proto.has_raw_data() && proto.data_location() != onnx::TensorProto::EXTERNAL &&
                    found->second.element() == elementFromOnnx(proto.data_type()) &&
                    std::ranges::equal(found->second.extents(), proto.dims()));
        if (progress_)
            progress_(static_cast<double>(offset_) / static_cast<double>(size_));
    }

    std::shared_ptr<SharedFile> shared_;
    std::ifstream& file_;
    std::uint64_t size_ = 0;
    std::uint64_t offset_ = 0;
    ReadWeights& weights_;
    const Progress& progress_;
    bool isLazy_;
};

} // namespace

onnx::ModelProto readOnnxFile(const Path& path, ReadWeights& weights, const Progress& progress, bool isLazy) {
    try {
        return OnnxStream(path, weights, progress, isLazy).readModel();
    } catch (const Error&) {
        // An unusual file is parsed by protobuf alone, and the importer then reports any fault.
        weights.clear();
    }
    return parseOnnxModel(readFile(path));
}

} // namespace ty
