#include "engine/io/model_file.h"
#include "engine/ops/builtin.h"
#include "engine/train/checkpoint.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

namespace ty::test {

class KilledSavesTest : public QObject {
    Q_OBJECT

    /// Kills a process that saves versions 0 and 1 in turn. `stored` says which is there, or throws.
    static void killRepeatedly(const std::function<void(int version)>& save,
                               const std::function<int()>& stored) {
        constexpr int kills = 200;
        Random random(1);
        save(0);
        for (int round = 0; round < kills; ++round) {
            const int old = stored();
            const pid_t child = ::fork();
            if (child == 0) {
                for (int iteration = old + 1;; ++iteration)
                    save(iteration % 2);
            }
            QVERIFY(child > 0);
            ::usleep(random.integer(0, 20'000));
            ::kill(child, SIGKILL);
            int status = 0;
            ::waitpid(child, &status, 0);
            QVERIFY(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
            QCOMPARE_LT(stored(), 2);
        }
    }

    static Graph dense(int units) {
        return Sketch().input("x", "1x500").add("dense", "Gemm", "x", std::format("units={}", units)).graph;
    }

private slots:
    void aDocumentIsTheOldOrTheNew() {
        const Scratch scratch;
        const Path path = scratch / "model.tyard";
        const std::array versions{Model{dense(100)}, Model{dense(200)}};
        killRepeatedly([&](int version) { saveModel(path, versions.at(version)); },
                       [&] {
                           return static_cast<int>(
                               std::ranges::find(versions, loadModel(path, builtinOperators())) -
                               versions.begin());
                       });
    }

    void aCheckpointIsTheOldOrTheNew() {
        const Scratch scratch;
        const Path path = scratch / "model.checkpoint";
        const std::array<NamedTensors, 2> versions{
            {{{"weight:w", dense(100).weights().at("dense.weight").tensor}},
             {{"weight:w", dense(200).weights().at("dense.weight").tensor}}}};
        killRepeatedly([&](int version) { writeCheckpoint(path, {.tensors = versions.at(version)}); },
                       [&] {
                           return static_cast<int>(std::ranges::find(versions, readCheckpoint(path).tensors) -
                                                   versions.begin());
                       });
    }
};

TY_SUITE("killed_saves", KilledSavesTest);

} // namespace ty::test

#include "killed_saves_test.moc"
