#include "engine/generate/decoder.h"

#include "engine/backends/cpu/threads.h"
#include "engine/core/os/memory_limit.h"
#include "engine/ops/control/interface.h"
#include "engine/ops/control/preparation.h"

namespace ty {

Decoder::Decoder(Graph graph, const RunSettings& settings, std::int64_t room, Scored scored)
    : room_(room), scored_(scored), ports_(prepareDecoder(graph, room, scored)) {
    for (const std::optional<NodeId> id :
         {std::optional(ports_.ids), ports_.mask, ports_.positions, ports_.usesCache, ports_.lastPosition}) {
        if (!id)
            continue;
        const Node& input = graph.node(*id);
        const std::size_t rank = id == ports_.usesCache || id == ports_.lastPosition ? 1 : 2;
        numbers_[*id] = {interfaceName(input), {ops::statedElement(input), Shape(rank, 1)}};
    }
    for (const DecoderPorts::Cache& cache : ports_.caches)
        caches_.push_back({interfaceName(graph.node(cache.past)), cache.empty});

    // The sizes stay open, so any will do to compile with.
    SessionOptions options{.settings = settings, .keepsSizesOpen = true, .sharesProgram = true};
    describeRun(std::array<std::int64_t, 1>(), 0);
    for (const auto& [id, numbers] : numbers_)
        options.inputs.tensors[numbers.name] = Tensor(TensorView{numbers.type, numbers.bytes.data()});
    for (const DecoderPorts::Cache& cache : ports_.caches)
        options.inputs.tensors[interfaceName(graph.node(cache.past))] =
            Tensor(cache.empty, [](std::byte*) {});
    const Session session(std::move(graph), options);
    threads_ = session.settings().threads;
    conditions_ = session.conditions();
    defaults_ = session.feed().samples.front();
    context_ = std::make_unique<Context>(session.program());
    for (const auto& [id, tensor] : defaults_)
        context_->setInput(id, ValueRef::to(tensor));

    requireMemory(cacheBytes(), "the cache of keys and values");
    for (Cache& cache : caches_) {
        cache.type.shape[cacheTokenAxis] = room;
        cache.past = AlignedBytes(bytesOf(cache.type));
        cache.present = AlignedBytes(isInPlace() ? 0 : cache.past.size());
    }
    text_.reserve(room);
}

std::int64_t Decoder::cacheBytes() const {
    std::int64_t bytes = 0;
    for (TensorType type : ports_.caches | std::views::transform(&DecoderPorts::Cache::empty)) {
        type.shape[cacheTokenAxis] = room_;
        bytes += static_cast<std::int64_t>(bytesOf(type)) * (isInPlace() ? 1 : 2);
    }
    return bytes;
}

/// The cached branch of a merged decoder may take only one token.
std::int64_t Decoder::mostAtOnce() const {
    constexpr std::int64_t usual = 384;
    return caches_.empty() || ports_.usesCache ? room_ : usual;
}

void Decoder::setNumbers(std::optional<NodeId> input, std::int64_t count, const auto& numberAt) {
    if (!input)
        return;
    Numbers& numbers = numbers_.at(*input);
    numbers.type.shape.back() = count;
    numbers.bytes.resize(count * bytesOf(numbers.type.element));
    for (std::int64_t at = 0; at < count; ++at)
        storeElement(numbers.type.element, numbers.bytes.data(), at, static_cast<double>(numberAt(at)));
}

void Decoder::describeRun(std::span<const std::int64_t> ids, std::int64_t past) {
    const std::int64_t count = std::ssize(ids);
    setNumbers(ports_.ids, count, [&](std::int64_t at) { return ids[at]; });
    setNumbers(ports_.positions, count, [&](std::int64_t at) { return past + at; });
    setNumbers(ports_.mask, isInPlace() ? count : past + count, [](std::int64_t) { return 1; });
    setNumbers(ports_.usesCache, 1, [&](std::int64_t) { return past > 0; });
    setNumbers(ports_.lastPosition, 1, [&](std::int64_t) { return past + count - 1; });
    for (Cache& cache : caches_)
        cache.type.shape[cacheTokenAxis] = isInPlace() ? room_ : past;
}

void Decoder::bindInputs() {
    for (const auto& [id, numbers] : numbers_)
        context_->setInput(id, {&numbers.type, numbers.bytes.data()});
    for (std::size_t at = 0; at < caches_.size(); ++at) {
        const Cache& cache = caches_[at];
        context_->setInput(ports_.caches[at].past, {&cache.type, cache.past.data()});
        context_->setOutputMemory(ports_.caches[at].present,
                                  {(isInPlace() ? cache.past : cache.present).data(), cache.past.size()});
    }
}

void Decoder::prepare(std::int64_t promptLength) {
    const cpu::ThreadLimit limit(threads_);
    const std::int64_t first = std::min(promptLength, mostAtOnce());
    const std::int64_t rest = promptLength % mostAtOnce();
    for (const auto& [count, past] :
         {std::pair{first, std::int64_t{0}}, {rest, promptLength - rest}, {1, promptLength}}) {
        if (count == 0 || (past > 0 && caches_.empty()))
            continue;
        describeRun(Integers(count), past);
        bindInputs();
        context_->prepare();
    }
}

void Decoder::runOnce(std::span<const std::int64_t> ids, RunTrace* trace) {
    const std::int64_t past = caches_.empty() ? 0 : std::ssize(text_);
    text_.insert(text_.end(), ids.begin(), ids.end());
    describeRun(std::span(text_).subspan(past), past);
    bindInputs();
    context_->run(trace);
    for (Cache& cache : isInPlace() ? std::span<Cache>() : caches_)
        std::swap(cache.past, cache.present);
}

std::span<const float> Decoder::read(std::span<const std::int64_t> ids, RunTrace* trace) {
    if (ids.empty() || std::ssize(text_) + std::ssize(ids) > room_)
        throw std::logic_error("a decoder was given no tokens, or more than it has room for");
    const cpu::ThreadLimit limit(threads_);
    std::int64_t count = 0;
    for (; !ids.empty(); ids = ids.subspan(count)) {
        count = std::min(std::ssize(ids), mostAtOnce());
        runOnce(ids.first(count), trace);
    }

    ValueRef logits = context_->output(ports_.logits);
    if (logits.type->rank() < 2 || !isFloat(logits.type->element) || bytesOf(*logits.type) == 0)
        fail("its logits must be a row of scores for each token, not {}", toString(*logits.type));
    if (logits.type->element != ElementType::F32)
        logits = ValueRef::to(widenedLogits_.emplace(logits.toTensor().convertedTo(ElementType::F32)));
    const std::span all(reinterpret_cast<const float*>(logits.data), bytesOf(*logits.type) / sizeof(float));
    const std::size_t wanted = logits.type->shape.back().size() * (scored_ == Scored::LastToken ? 1 : count);
    return all.last(std::min(wanted, all.size()));
}

} // namespace ty
