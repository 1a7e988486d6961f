#include "engine/worker/wire_format.h"

#include "engine/io/graph_json.h"
#include "engine/session/recording_check.h"
#include "engine/worker/turn_fields.h"

#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

namespace ty {
namespace {

constexpr std::uint64_t maxFrameBytes = std::uint64_t{1} << 36;

/// What goes before a tensor's serialised bytes, or before a table's entries.
struct TensorHead {
    ElementType element{};
    Extents extents;
    std::uint64_t bytes = 0;
};

TensorHead headOf(const Tensor& tensor) {
    return {tensor.element(), tensor.extents(), isElement(tensor.element()) ? tensor.serialised().size() : 0};
}

using ty::fieldsOf;
auto fieldsOf(Is<TensorHead> auto& m) { return std::tie(m.element, m.extents, m.bytes); }

/// Plain data without padding, which crosses as its bytes.
template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, StepTime> ||
                std::is_same_v<T, Branch> || std::is_same_v<T, StepSource> || std::is_same_v<T, PlanMemory>;

class FrameWriter {
public:
    template <Plain T>
    void write(const T& value) {
        bytes_ += asText(std::as_bytes(std::span(&value, 1)));
    }
    void write(const std::string& text) { writeSized(text); }
    void write(const Tensor& tensor) {
        write(headOf(tensor));
        if (tensor.type().isTable())
            write(tensor.entries());
        else
            bytes_ += asText(tensor.serialised());
    }
    template <class Key, class T>
    void write(const std::map<Key, T>& items) {
        write(std::uint64_t{items.size()});
        for (const auto& [key, item] : items) {
            write(key);
            write(item);
        }
    }
    template <class T>
    void write(const std::vector<T>& items) {
        write(std::uint64_t{items.size()});
        for (const T& item : items)
            write(item);
    }
    template <class T>
    void write(const std::optional<T>& maybe) {
        write(static_cast<std::uint8_t>(maybe.has_value()));
        if (maybe)
            write(*maybe);
    }
    void write(const Source& source) {
        write(static_cast<std::uint8_t>(source.index()));
        std::visit([this](const auto& alternative) { this->write(alternative); }, source);
    }
    template <class T>
    void write(const T& message) {
        std::apply([&](const auto&... fields) { (write(fields), ...); }, fieldsOf(message));
    }

    std::string finish(std::uint64_t bytesToFollow = 0) && {
        const std::uint64_t size = bytes_.size() + bytesToFollow;
        std::memcpy(bytes_.data(), &size, sizeof size);
        return std::move(bytes_);
    }

private:
    void writeSized(std::string_view text) {
        write(std::uint64_t{text.size()});
        bytes_ += text;
    }

    std::string bytes_ = std::string(frameLengthBytes, '\0');
};

class FrameReader {
public:
    explicit FrameReader(std::string_view frame) : rest_(frame) { take(frameLengthBytes); }

    template <class T>
    T next() {
        T value{};
        read(value);
        return value;
    }

    Tensor tensorAfter(const TensorHead& head) {
        if (static_cast<std::size_t>(head.element) >= elementTypes.size())
            fail("a message holds an unknown element type");
        if (head.element == ElementType::Table)
            return Tensor::tableOf(nested<std::vector<Tensor>>());
        return head.element == ElementType::None
                   ? Tensor::none()
                   : Tensor::fromBytes(head.element, head.extents, asBytes(take(head.bytes)));
    }

    bool atEnd() const { return rest_.empty(); }

private:
    template <Plain T>
    void read(T& value) {
        take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    }
    void read(bool& flag) { flag = next<std::uint8_t>() != 0; }
    void read(std::string& text) { text = take(next<std::uint64_t>()); }
    void read(Tensor& tensor) { tensor = tensorAfter(next<TensorHead>()); }
    template <class Key, class T>
    void read(std::map<Key, T>& items) {
        for (auto left = next<std::uint64_t>(); left > 0; --left)
            read(items[next<Key>()]);
    }
    template <class T>
    void read(std::vector<T>& items) {
        for (auto left = next<std::uint64_t>(); left > 0; --left)
            read(items.emplace_back());
    }
    template <class T>
    void read(std::optional<T>& maybe) {
        if (next<std::uint8_t>() != 0)
            maybe = next<T>();
    }
    void read(Source& source) {
        const auto index = next<std::uint8_t>();
        if (index == Source(Value()).index())
            source = next<Value>();
        else if (index == Source(Binding()).index())
            source = next<Binding>();
    }
    template <class T>
    void read(T& message) {
        std::apply([&](auto&... fields) { (read(fields), ...); }, fieldsOf(message));
    }

    /// For what may hold itself, so that the stack has a bound.
    template <class T>
    T nested() {
        constexpr int deepest = 64;
        if (++depth_ > deepest)
            fail("a message is nested more than {} deep", deepest);
        T value = next<T>();
        --depth_;
        return value;
    }

    std::string_view take(std::uint64_t size) {
        if (size > rest_.size())
            fail("a message between the window and its worker is cut short");
        return std::exchange(rest_, rest_.substr(size)).substr(0, size);
    }

    std::string_view rest_;
    int depth_ = 0;
};

} // namespace

std::size_t frameSize(std::string_view start) {
    std::uint64_t size = 0;
    std::memcpy(&size, start.data(), sizeof size);
    if (size < frameLengthBytes || size > maxFrameBytes)
        fail("a message between the window and its worker is damaged");
    return size;
}

FramePieces RequestCodec::encodeInPieces(const TurnRequest& request) {
    FrameWriter writer;
    writer.write(request);
    if (!request.graph)
        return {std::move(writer).finish()};

    std::map<std::string, Tensor> used;
    std::vector<Tensor> fresh;
    const Json graph = graphToJson(*request.graph, [&](const std::string&, const Tensor& tensor) {
        if (used.emplace(tensor.contentHash(), tensor).second && !shared_.contains(tensor.contentHash()))
            fresh.push_back(tensor);
        return tensor.contentHash();
    });
    shared_ = std::move(used);
    writer.write(graph.dump());
    writer.write(request.graph->nodeIds());
    std::vector<TensorHead> heads;
    std::uint64_t tailBytes = 0;
    for (const Tensor& tensor : fresh)
        tailBytes += heads.emplace_back(headOf(tensor)).bytes;
    writer.write(heads);
    return {std::move(writer).finish(tailBytes), std::move(fresh)};
}

std::string RequestCodec::encode(const TurnRequest& request) {
    FramePieces pieces = encodeInPieces(request);
    for (const Tensor& tensor : pieces.tail)
        pieces.head += asText(tensor.serialised());
    return std::move(pieces.head);
}

TurnRequest RequestCodec::decode(std::string_view frame) {
    FrameReader reader(frame);
    auto request = reader.next<TurnRequest>();
    if (reader.atEnd())
        return request;

    const Json graph = parseJson(reader.next<std::string>());
    const auto ids = reader.next<std::vector<NodeId>>();
    for (const TensorHead& head : reader.next<std::vector<TensorHead>>()) {
        const Tensor tensor = reader.tensorAfter(head);
        shared_.emplace(tensor.contentHash(), tensor);
    }
    std::map<std::string, Tensor> used;
    const auto load = [&](const std::string& hash) {
        if (!shared_.contains(hash))
            fail("a message names a tensor that was never sent");
        return used[hash] = shared_.at(hash);
    };
    readingJson([&] { request.graph = graphFromJson(graph, load, ids); });
    shared_ = std::move(used);
    return request;
}

std::string encodeReply(const TurnReply& reply) {
    FrameWriter writer;
    writer.write(reply);
    return std::move(writer).finish();
}

TurnReply decodeReply(std::string_view frame) {
    auto reply = FrameReader(frame).next<TurnReply>();
    if (reply.plan)
        checkPlan(reply.plan->steps);
    for (const TimedRun& run : reply.samples.timedRuns)
        checkTrace(run.trace, SIZE_MAX); // Its plan may have come in an earlier reply.
    if (reply.ceilings)
        checkCeilings(*reply.ceilings);
    return reply;
}

} // namespace ty
