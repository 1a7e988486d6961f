#include "engine/worker/wire_format.h"

#include "engine/io/graph_json.h"

#include "engine/session/digest_fields.h"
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

// A request's graph is sent apart.
auto fieldsOf(Is<Value> auto& m) { return std::tie(m.node, m.port); }
auto fieldsOf(Is<TensorHead> auto& m) { return std::tie(m.element, m.extents, m.bytes); }
auto fieldsOf(Is<Binding> auto& m) { return std::tie(m.weight); }
auto fieldsOf(Is<std::monostate> auto& /*nothing*/) { return std::tie(); }
auto fieldsOf(Is<Diagnostic> auto& m) { return std::tie(m.severity, m.node, m.port, m.message); }
auto fieldsOf(Is<Inlet> auto& m) { return std::tie(m.node, m.port); }
auto fieldsOf(Is<StepResult> auto& m) { return std::tie(m.type, m.layout, m.bytes, m.isKept); }
auto fieldsOf(Is<StepInfo> auto& m) {
    return std::tie(m.kind, m.impl, m.nodes, m.nodeNames, m.layouts, m.condition, m.flops, m.bytes,
                    m.gradientOf, m.element, m.readLayouts, m.sources, m.results, m.weightBytes,
                    m.scratchpadBytes);
}
auto fieldsOf(Is<RunTrace> auto& m) { return std::tie(m.steps, m.branches, m.loops); }
auto fieldsOf(Is<LoopTurns> auto& m) { return std::tie(m.node, m.starts, m.turns); }
auto fieldsOf(Is<Objective> auto& m) { return std::tie(m.value, m.element, m.takesLargest); }
auto fieldsOf(Is<PlainRun> auto& m) { return std::tie(m.latencyNs, m.route); }
auto fieldsOf(Is<TimedRun> auto& m) { return std::tie(m.latencyNs, m.sample, m.trace); }
auto fieldsOf(Is<Samples> auto& m) { return std::tie(m.plainRuns, m.timedRuns, m.compilingRuns); }
auto fieldsOf(Is<LiveSettings> auto& m) {
    return std::tie(m.run.backend, m.run.threads, m.run.phase, m.run.optimisations.offBits, m.dims,
                    m.timesBackward, m.statisticsResets);
}
auto fieldsOf(Is<Watch> auto& m) {
    return std::tie(m.viewer, m.subject.source, m.subject.gradientOf, m.window);
}
auto fieldsOf(Is<Sight> auto& m) { return std::tie(m.watch, m.digest, m.remark); }
auto fieldsOf(Is<Place> auto& m) { return std::tie(m.unit, m.isBackward, m.done); }
auto fieldsOf(Is<StepRequest> auto& m) { return std::tie(m.place, m.after); }
auto fieldsOf(Is<Printed<Value>> auto& m) { return std::tie(m.key, m.text); }
auto fieldsOf(Is<Printed<Inlet>> auto& m) { return std::tie(m.key, m.text); }
auto fieldsOf(Is<Halt> auto& m) {
    return std::tie(m.place, m.previous, m.next, m.nodes, m.step, m.title, m.remark, m.doneNodes, m.values,
                    m.deltas, m.sums);
}
auto fieldsOf(Is<BreakSearch> auto& m) {
    return std::tie(m.breaks.nodes, m.breaks.nonFinite, m.sample, m.unit, m.after);
}
auto fieldsOf(Is<BreakHit> auto& m) { return std::tie(m.sample, m.place, m.node, m.cause, m.isNonFinite); }
auto fieldsOf(Is<CaptureRequest> auto& m) { return std::tie(m.sample, m.watches, m.thumbnails, m.stepping); }
auto fieldsOf(Is<OutputGlance> auto& m) {
    return std::tie(m.node, m.problem, m.size, m.largestAt, m.largest, m.text, m.nans);
}
auto fieldsOf(Is<Thumbnail> auto& m) { return std::tie(m.node, m.planes, m.isSigned); }
auto fieldsOf(Is<Capture> auto& m) {
    return std::tie(m.request, m.path, m.outputs, m.thumbnails, m.sights, m.halt);
}
auto fieldsOf(Is<Assumption> auto& m) { return std::tie(m.sentence, m.brief); }
auto fieldsOf(Is<RunConditions> auto& m) {
    return std::tie(m.machine.cpu, m.machine.isa, m.machine.onednn, m.backend, m.phase, m.threads,
                    m.compileNs, m.warmUpRuns, m.warmUpNs, m.memory, m.without);
}
auto fieldsOf(Is<BandwidthCeiling> auto& m) { return std::tie(m.level, m.bytesPerSecond); }
auto fieldsOf(Is<Ceilings> auto& m) { return std::tie(m.flopsPerSecond, m.bandwidths); }
auto fieldsOf(Is<PlanFacts> auto& m) {
    return std::tie(m.steps, m.diagnostics, m.assumptions, m.sampleCount, m.conditions, m.primitivesCreated,
                    m.hasOwnStatistics, m.whyNoBackward);
}
auto fieldsOf(Is<Optimizer> auto& m) {
    return std::tie(m.kind, m.rate, m.momentum, m.weightDecay, m.clipNorm);
}
auto fieldsOf(Is<TrainingSettings> auto& m) {
    return std::tie(m.run.backend, m.run.threads, m.run.optimisations.offBits, m.epochs, m.batch, m.seed,
                    m.optimizer, m.schedule, m.stepEpochs, m.stepFactor, m.shuffles, m.augmentation.flips,
                    m.augmentation.crop);
}
auto fieldsOf(Is<TrainingOrder> auto& m) {
    return std::tie(m.job, m.data, m.choices.label, m.choices.testShare, m.choices.seed, m.loss, m.settings);
}
auto fieldsOf(Is<TrainingRequest> auto& m) {
    return std::tie(m.order, m.learns, m.rate, m.wantsWeights, m.shown, m.wantsPlan);
}
auto fieldsOf(Is<SampleCard> auto& m) { return std::tie(m.place, m.label, m.picture); }
auto fieldsOf(Is<DataSummary> auto& m) {
    return std::tie(m.trainingSamples, m.testSamples, m.classes, m.remarks);
}
auto fieldsOf(Is<StepFigures> auto& m) { return std::tie(m.loss, m.accuracy); }
auto fieldsOf(Is<Confusion> auto& m) { return std::tie(m.count, m.firstSamples); }
auto fieldsOf(Is<std::pair<std::int64_t, std::int64_t>> auto& m) { return std::tie(m.first, m.second); }
auto fieldsOf(Is<std::array<std::int64_t, 2>> auto& m) { return std::tie(m[0], m[1]); }
auto fieldsOf(Is<Evaluation> auto& m) {
    return std::tie(m.samples, m.batch, m.accuracy, m.loss, m.meanLatencyNs, m.confusion, m.branches);
}
auto fieldsOf(Is<InputStatistics> auto& m) { return std::tie(m.input, m.mean, m.deviation); }
auto fieldsOf(Is<TrainingReply> auto& m) {
    return std::tie(m.data, m.cards, m.steps, m.stepsPerEpoch, m.secondsPerStep, m.samplesPerSecond,
                    m.gradientNorms, m.test, m.stepsDone, m.isDone, m.weights, m.statistics);
}
auto fieldsOf(Is<TurnReply> auto& m) {
    return std::tie(m.error, m.blamed, m.failedSample, m.plan, m.samples, m.capture, m.fetched, m.hit,
                    m.searchedSamples, m.ceilings, m.training);
}
auto fieldsOf(Is<TurnRequest> auto& m) {
    return std::tie(m.settings, m.maxRuns, m.timesCapturedSample, m.budgetNs, m.capture, m.fetch, m.search,
                    m.measuresCeilings, m.training);
}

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
            return Tensor::tableOf(next<std::vector<Tensor>>());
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

    std::string_view take(std::uint64_t size) {
        if (size > rest_.size())
            fail("a message between the window and its worker is cut short");
        return std::exchange(rest_, rest_.substr(size)).substr(0, size);
    }

    std::string_view rest_;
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
    request.graph = graphFromJson(
        graph,
        [&](const std::string& hash) {
            if (!shared_.contains(hash))
                fail("a message names a tensor that was never sent");
            return used[hash] = shared_.at(hash);
        },
        ids);
    shared_ = std::move(used);
    return request;
}

std::string encodeReply(const TurnReply& reply) {
    FrameWriter writer;
    writer.write(reply);
    return std::move(writer).finish();
}

TurnReply decodeReply(std::string_view frame) { return FrameReader(frame).next<TurnReply>(); }

} // namespace ty
