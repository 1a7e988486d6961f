#include "engine/core/os/thread_team.h"

#include "engine/core/error.h"
#include "engine/core/os/process_limits.h"
#include "engine/core/stopwatch.h"

#include <deque>
#include <exception>
#include <sched.h>
#include <thread>
#include <utility>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace ty {
namespace {

/// One thread's part in some shared work.
struct Share {
    void (*join)(const void* work, int thread) = nullptr;
    const void* work = nullptr;
    int thread = 0;

    std::exception_ptr run() const noexcept;
};

thread_local int chosenTeamSize = 0;
thread_local bool isSharing = false;

std::exception_ptr Share::run() const noexcept {
    std::exception_ptr failure;
    isSharing = true;
    try {
        join(work, thread);
    } catch (...) {
        failure = std::current_exception();
    }
    isSharing = false;
    return failure;
}

#ifdef _OPENMP

// A oneDNN that was built on OpenMP uses no other threads, and two teams would take each other's cores.
std::exception_ptr runShares(int threads, const Share& own) {
    std::exception_ptr failure;
#pragma omp parallel num_threads(threads)
    if (std::exception_ptr thrown = Share{own.join, own.work, omp_get_thread_num()}.run()) {
#pragma omp critical
        failure = thrown;
    }
    return failure;
}

#else

/// Steps follow each other within this time, so until then a waiting thread keeps its core.
constexpr std::int64_t spinningNs = 100'000;

/// Until then an idle helper stays awake, but lets any other thread have its core.
constexpr std::int64_t wakefulNs = 3'000'000;

template <class Condition>
bool spinUntil(const Condition& isMet, std::int64_t patienceNs) {
    constexpr int triesBetweenClocks = 64;
    const auto tryAWhile = [&] {
        for (int attempt = 0; attempt < triesBetweenClocks; ++attempt) {
            if (isMet())
                return true;
#ifdef __x86_64__
            __builtin_ia32_pause();
#endif
        }
        return false;
    };
    if (tryAWhile())
        return true;
    for (const Stopwatch clock; clock.elapsedNs() < patienceNs;) {
        if (tryAWhile())
            return true;
    }
    return false;
}

/// A thread that takes the shares that its owner offers. All that the two exchange is in one cache line.
class alignas(64) Helper {
public:
    Helper() : thread_([this] { serve(); }) {}
    Helper(const Helper&) = delete;
    Helper& operator=(const Helper&) = delete;

    ~Helper() {
        tell(State::Dismissed);
        thread_.join();
    }

    void offer(const Share& share) {
        share_ = share;
        ownersCore_.store(::sched_getcpu(), std::memory_order_relaxed);
        tell(State::Offered);
    }

    /// Takes the offer back, or else waits until the helper has finished. Returns what that threw.
    std::exception_ptr withdraw() {
        const auto isDone = [this] { return state_ <= State::Asleep; };
        if (!isDone() && !change(State::Offered, State::Idle) &&
            (sharesCore() || !spinUntil(isDone, spinningNs)) && change(State::Working, State::Awaited))
            state_.wait(State::Awaited); // The helper may have lost its core, and can now have this one.
        return failure_ ? std::exchange(failure_, nullptr) : nullptr;
    }

private:
    enum class State : int { // NOLINT(performance-enum-size): Linux waits on 32 bits
        Idle,
        Asleep,
        Offered,
        Working,
        Awaited, ///< It is working, and its owner sleeps.
        Dismissed
    };

    /// Then either would spin only to keep the other from running.
    bool sharesCore() const { return ownersCore_ == ownCore_; }
    bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

    void tell(State news) {
        if (const State before = state_.exchange(news); before == State::Asleep || before == State::Awaited)
            state_.notify_all();
    }

    void awaitNews() {
        const auto hasNews = [this] { return state_ != State::Idle; };
        if (!sharesCore() && spinUntil(hasNews, spinningNs))
            return;
        for (const Stopwatch clock; !hasNews() && clock.elapsedNs() < wakefulNs;)
            std::this_thread::yield();
        if (change(State::Idle, State::Asleep))
            state_.wait(State::Asleep);
    }

    void serve() {
        for (awaitNews(); state_ != State::Dismissed; awaitNews()) {
            ownCore_.store(::sched_getcpu(), std::memory_order_relaxed);
            if (change(State::Offered, State::Working)) {
                failure_ = share_.run();
                tell(State::Idle);
            }
        }
    }

    std::atomic<State> state_ = State::Idle;
    std::atomic<int> ownersCore_ = 0;
    std::atomic<int> ownCore_ = 0;
    Share share_;
    std::exception_ptr failure_;
    std::thread thread_;
};

thread_local std::deque<Helper> ownHelpers;

std::exception_ptr runShares(int threads, const Share& own) {
    std::deque<Helper>& helpers = ownHelpers;
    try {
        while (std::ssize(helpers) + 1 < threads)
            helpers.emplace_back();
    } catch (const std::system_error& error) {
        fail("{} threads could not be started: {}", threads, error.what());
    }
    for (int thread = 1; thread < threads; ++thread)
        helpers[thread - 1].offer({own.join, own.work, thread});
    std::exception_ptr failure = own.run();
    for (int thread = 1; thread < threads; ++thread) {
        if (const std::exception_ptr thrown = helpers[thread - 1].withdraw())
            failure = thrown;
    }
    return failure;
}

#endif

} // namespace

int teamSize() {
    if (chosenTeamSize == 0 && !isSharing)
        chosenTeamSize = defaultThreads();
    return isSharing ? 1 : chosenTeamSize;
}

void setTeamSize(int threads) { chosenTeamSize = threads; }
bool isInSharedWork() { return isSharing; }

void dismissHelpers() {
#ifdef _OPENMP
    omp_pause_resource_all(omp_pause_hard);
#else
    ownHelpers.clear();
#endif
}

void runOnTeam(int threads, void (*join)(const void* work, int thread), const void* work) {
    if (const std::exception_ptr failure = runShares(threads, {join, work}))
        std::rethrow_exception(failure);
}

void wakeHelpers(int threads) {
    constexpr std::int64_t promptNs = 100'000;
    constexpr std::int64_t patienceNs = 30'000'000;
    constexpr int enoughMeetings = 200;
    const Stopwatch clock;
    for (int prompt = 0; prompt < enoughMeetings && clock.elapsedNs() < patienceNs;) {
        const Stopwatch meeting;
        std::atomic<int> arrived = 0;
        forEachTask(threads, threads, [&](std::int64_t, int) {
            for (++arrived; arrived < threads && meeting.elapsedNs() < promptNs;) {}
        });
        prompt = meeting.elapsedNs() < promptNs ? prompt + 1 : 0;
    }
}

} // namespace ty
