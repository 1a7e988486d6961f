#include "engine/worker/codec.h"

#include "engine/io/document/graph_json.h"
#include "engine/report/recording_check.h"
#include "engine/worker/message_fields.h"

#include <cstring>
#include <nlohmann/json.hpp>

namespace ty {
namespace {

constexpr std::uint64_t maxFrameBytes = std::uint64_t{1} << 36;

using TensorsByHash = MessageCodec::TensorsByHash;

/// Plain data without padding, which is sent as its raw bytes.
template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, StepTime>;

/// Adapts the field lists in `stored` to the frame writer and reader, which ignore the keys.
template <class Frame>
struct FieldVisitor {
    FieldVisitor& operator()(const char* /*key*/, auto& field) {
        all(field);
        return *this;
    }
    FieldVisitor& optional(const char* key, auto& field) { return (*this)(key, field); }

    void all(auto&... fields) { (static_cast<Frame*>(this)->transfer(fields), ...); }

private:
    FieldVisitor() = default;
    friend Frame;
};

class FrameWriter : public FieldVisitor<FrameWriter> {
public:
    explicit FrameWriter(TensorsByHash& sent) : sent_(sent) {}

    FramePieces frameOf(const auto& message) && {
        transfer(message);
        if (used_)
            sent_ = std::move(*used_);
        std::array<std::uint64_t, 2> lengths{frame_.head.size(), frame_.head.size()};
        for (const Tensor& tensor : frame_.tail)
            lengths[0] += tensor.serialised().size();
        std::memcpy(frame_.head.data(), lengths.data(), sizeof lengths);
        return std::move(frame_);
    }

    template <Plain T>
    void transfer(const T& value) {
        frame_.head += asText(std::as_bytes(std::span(&value, 1)));
    }

    void transfer(const std::string& text) {
        transfer(std::uint64_t{text.size()});
        frame_.head += text;
    }

    void transfer(const Path& path) { transfer(path.native()); }

    void transfer(const Dim& dim) {
        transfer(dim.size());
        transfer(dim.isSymbol() ? dim.symbol() : std::string());
    }

    void transfer(const Tensor& tensor) {
        writeHeadOf(tensor);
        if (tensor.type().isTable())
            transfer(tensor.entries());
        else
            frame_.head += asText(tensor.serialised());
    }

    void transfer(const Graph& graph) {
        TensorsByHash& used = used_ ? *used_ : used_.emplace();
        std::vector<Tensor> fresh;
        const Json json = graphToJson(graph, [&](const std::string& /*name*/, const Tensor& tensor) {
            if (used.emplace(tensor.contentHash(), tensor).second && !sent_.contains(tensor.contentHash()))
                fresh.push_back(tensor);
            return tensor.contentHash();
        });
        transfer(json.dump());
        transfer(graph.nodeIds());
        transfer(std::uint64_t{fresh.size()});
        for (const Tensor& tensor : fresh) {
            // The hash of a deferred tensor follows from its recipe, so the reader cannot work it out.
            transfer(tensor.contentHash());
            writeHeadOf(frame_.tail.emplace_back(tensor));
        }
    }

    template <class Key, class T>
    void transfer(const std::map<Key, T>& items) {
        transfer(std::uint64_t{items.size()});
        for (const auto& [key, item] : items)
            all(key, item);
    }

    template <class T>
    void transfer(const std::vector<T>& items) {
        transfer(std::uint64_t{items.size()});
        for (const T& item : items)
            transfer(item);
    }

    template <class T, std::size_t Size>
    void transfer(const std::array<T, Size>& items) {
        for (const T& item : items)
            transfer(item);
    }

    template <class T>
    void transfer(const std::optional<T>& maybe) {
        transfer(maybe.has_value());
        if (maybe)
            transfer(*maybe);
    }

    template <class... Kinds>
    void transfer(const std::variant<Kinds...>& choice) {
        transfer(static_cast<std::uint8_t>(choice.index()));
        std::visit([this](const auto& chosen) { this->transfer(chosen); }, choice);
    }

    template <class T>
    void transfer(const T& message) {
        stored::fields(message, *this);
    }

private:
    void writeHeadOf(const Tensor& tensor) {
        const std::uint64_t bytes = isElement(tensor.element()) ? tensor.serialised().size() : 0;
        transfer(tensor.element());
        all(tensor.extents(), bytes);
    }

    TensorsByHash& sent_;
    std::optional<TensorsByHash> used_; ///< The tensors that this message's graphs use, if it has any graph.
    FramePieces frame_{std::string(2 * frameLengthBytes, '\0')};
};

class FrameReader : public FieldVisitor<FrameReader> {
public:
    FrameReader(std::string_view frame, TensorsByHash& received)
        : received_(received), head_(frame), tail_(frame) {
        take(head_, frameLengthBytes);
        take(tail_, next<std::uint64_t>());
    }

    template <class T>
    T message() && {
        T value = next<T>();
        if (used_)
            received_ = std::move(*used_);
        return value;
    }

    template <Plain T>
    void transfer(T& value) {
        take(head_, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    }

    void transfer(bool& flag) { flag = next<std::uint8_t>() != 0; }
    void transfer(std::string& text) { text = take(head_, next<std::uint64_t>()); }
    void transfer(Path& path) { path = next<std::string>(); }
    void transfer(Tensor& tensor) { tensor = nextTensor(head_); }

    void transfer(Dim& dim) {
        const auto size = next<std::int64_t>();
        const auto symbol = next<std::string>();
        dim = symbol.empty() ? Dim(size) : Dim::named(symbol);
    }

    void transfer(Graph& graph) {
        const Json json = parseJson(next<std::string>());
        const auto ids = next<std::vector<NodeId>>();
        for (auto left = next<std::uint64_t>(); left > 0; --left) {
            const auto hash = next<std::string>();
            received_.emplace(hash, nextTensor(tail_));
        }
        TensorsByHash& used = used_ ? *used_ : used_.emplace();
        const auto load = [&](const std::string& hash) {
            if (!received_.contains(hash))
                fail("a message names a tensor that was never sent");
            return used[hash] = received_.at(hash);
        };
        readingJson([&] { graph = graphFromJson(json, load, ids); });
    }

    template <class Key, class T>
    void transfer(std::map<Key, T>& items) {
        for (auto left = next<std::uint64_t>(); left > 0; --left)
            transfer(items[next<Key>()]);
    }

    template <class T>
    void transfer(std::vector<T>& items) {
        items.clear(); // A member may have a default.
        for (auto left = next<std::uint64_t>(); left > 0; --left)
            transfer(items.emplace_back());
    }

    template <class T, std::size_t Size>
    void transfer(std::array<T, Size>& items) {
        for (T& item : items)
            transfer(item);
    }

    template <class T>
    void transfer(std::optional<T>& maybe) {
        if (next<bool>())
            maybe = next<T>();
    }

    template <class... Kinds>
    void transfer(std::variant<Kinds...>& choice) {
        const auto index = next<std::uint8_t>();
        if (index >= sizeof...(Kinds))
            fail("a message is of an unknown kind");
        std::size_t at = 0;
        const auto readIfChosen = [&]<class Kind>() {
            if (at++ == index)
                choice = next<Kind>();
        };
        (readIfChosen.template operator()<Kinds>(), ...);
    }

    template <class T>
    void transfer(T& message) {
        stored::fields(message, *this);
    }

private:
    template <class T>
    T next() {
        T value{};
        transfer(value);
        return value;
    }

    /// Reads a tensor whose element type and extents are in the head, and whose bytes are in `data`.
    Tensor nextTensor(std::string_view& data) {
        const auto element = next<ElementType>();
        const auto extents = next<Extents>();
        const auto bytes = next<std::uint64_t>();
        if (static_cast<std::size_t>(element) >= elementTypes.size())
            fail("a message holds an unknown element type");
        if (element == ElementType::Table)
            return nextTable();
        return element == ElementType::None ? Tensor::none()
                                            : Tensor::fromBytes(element, extents, asBytes(take(data, bytes)));
    }

    /// Tables can be nested, so the depth is limited to prevent a stack overflow.
    Tensor nextTable() {
        constexpr int deepest = 64;
        if (++depth_ > deepest)
            fail("a message is nested more than {} deep", deepest);
        const auto entries = next<std::vector<Tensor>>();
        --depth_;
        return Tensor::tableOf(entries);
    }

    static std::string_view take(std::string_view& rest, std::uint64_t size) {
        if (size > rest.size())
            fail("a message between the window and its worker is cut short");
        return std::exchange(rest, rest.substr(size)).substr(0, size);
    }

    TensorsByHash& received_;
    std::optional<TensorsByHash> used_; ///< The tensors that this message's graphs use, if it has any graph.
    std::string_view head_;
    std::string_view tail_;
    int depth_ = 0;
};

/// The views use these numbers as indices, so a damaged reply must not reach them.
void checkReply(const LiveReply& reply) {
    if (reply.plan)
        checkPlan(reply.plan->steps);
    for (const TimedRun& run : reply.samples.timedRuns)
        checkTrace(run.trace, SIZE_MAX); // Its plan may have come in an earlier reply.
    if (reply.capture)
        checkSteps(reply.capture->sampleFacts.steps);
    if (reply.ceilings)
        checkCeilings(*reply.ceilings);
}

} // namespace

std::size_t frameSize(std::string_view start) {
    std::uint64_t size = 0;
    std::memcpy(&size, start.data(), sizeof size);
    if (size < frameLengthBytes || size > maxFrameBytes)
        fail("a message between the window and its worker is damaged");
    return size;
}

std::string FramePieces::joined() const {
    std::string frame = head;
    for (const Tensor& tensor : tail)
        frame += asText(tensor.serialised());
    return frame;
}

FramePieces MessageCodec::encode(const Request& request) { return FrameWriter(sent_).frameOf(request); }

FramePieces MessageCodec::encode(const Reply& reply) { return FrameWriter(sent_).frameOf(reply); }

Request MessageCodec::decodeRequest(std::string_view frame) {
    return FrameReader(frame, received_).message<Request>();
}

Reply MessageCodec::decodeReply(std::string_view frame) {
    auto reply = FrameReader(frame, received_).message<Reply>();
    if (const auto* live = std::get_if<LiveReply>(&reply))
        checkReply(*live);
    else if (const auto* training = std::get_if<TrainingReply>(&reply))
        checkReply(training->run);
    return reply;
}

} // namespace ty
