#include "engine/core/error.h"
#include "engine/core/os/thread_team.h"
#include "tests/support/suite.h"

#include <csignal>
#include <latch>
#include <oneapi/dnnl/dnnl_config.h>
#include <pthread.h>
#include <semaphore>

namespace ty::test {

class ThreadTeamTest : public QObject {
    Q_OBJECT

    /// Calls `visit(thread)` on two threads at once.
    static void meet(const std::function<void(int)>& visit) {
        std::latch both(2);
        forEachTask(2, 2, [&](std::int64_t, int thread) {
            both.arrive_and_wait();
            visit(thread);
        });
    }

private slots:
    void everyTaskRunsOnceOnAThreadThatNoOtherIsOn() {
        for (int round = 0; round < 2000; ++round) {
            const int threads = 1 + round % 5;
            std::vector<int> runs(round % 67);
            std::vector<std::atomic<int>> users(threads);
            forEachTask(std::ssize(runs), threads, [&](std::int64_t task, int thread) {
                runs[task] += ++users.at(thread);
                --users.at(thread);
            });
            QCOMPARE(std::ranges::count(runs, 1), std::ssize(runs));
        }
    }

    void sharedWorkDoesNotShareAgain() {
        setTeamSize(2);
        std::atomic<int> total = 0;
        meet(
            [&](int) { forEachTask(3, 2, [&](std::int64_t, int thread) { total += teamSize() + thread; }); });
        QCOMPARE(total.load(), 6);
        QCOMPARE(teamSize(), 2);
    }

    void whatEitherThreadThrowsReachesTheCaller() {
        for (const int thrower : {0, 1}) {
            const auto failOnOne = [thrower](int thread) {
                if (thread == thrower)
                    fail("it went wrong");
            };
            QVERIFY_THROWS_EXCEPTION(Error, meet(failOnOne));
        }
        QVERIFY(!isInSharedWork());
    }

    void helpersStartAgainAfterTheyAreDismissed() {
        dismissHelpers();
        std::atomic<int> threads = 0;
        meet([&](int thread) { threads += 1 << thread; });
        QCOMPARE(threads.load(), 3);
    }

    void aHelperThatCannotRunIsNotWaitedFor() {
        if (DNNL_CPU_THREADING_RUNTIME != DNNL_RUNTIME_THREADPOOL)
            TY_SKIP("this oneDNN is built on OpenMP, which waits for all its threads");
        static std::binary_semaphore held(0);
        static std::binary_semaphore released(0);
        pthread_t helper{};
        meet([&](int thread) {
            if (thread == 1)
                helper = pthread_self();
        });
        const auto before = std::signal(SIGUSR1, [](int) {
            held.release();
            released.acquire();
        });
        pthread_kill(helper, SIGUSR1);
        held.acquire();
        int done = 0;
        for (int round = 0; round < 10; ++round)
            forEachTask(8, 2, [&](std::int64_t, int) { ++done; });
        released.release();
        std::ignore = std::signal(SIGUSR1, before);
        QCOMPARE(done, 80);
    }
};

TY_SUITE("thread_team", ThreadTeamTest);

} // namespace ty::test

#include "thread_team_test.moc"
