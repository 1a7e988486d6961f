#include "engine/api/tensoryard.h"
#include "engine/core/os/loaded_module.h"
#include "engine/io/model_file.h"
#include "engine/io/onnx/helper/onnx_helper.h"
#include "engine/io/onnx/import/import.h"
#include "engine/io/onnx/tensor.h"
#include "engine/ops/builtin.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

#include <QScopeGuard>
#include <atomic>
#include <csignal>
#include <fcntl.h>
#include <future>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ty::test {

class OnnxHelperTest : public QObject {
    Q_OBJECT

    static constexpr const char* crashMessage =
        "could not be lifted to opset 7: ONNX's own library crashes on it";
    static inline std::atomic<int> forks;
    static inline std::atomic<int> endedChildren;

    static Path caseFile(const std::string& name) {
        return Path(TENSORYARD_SOURCE_DIR "/tests/fuzz/cases/onnx") / (name + ".onnx");
    }

    /// Opens it as a host of the library does.
    static std::string outcomeOfOpening(const Path& file) {
        try {
            tensoryard::Model(file).inputs();
            return "opened";
        } catch (const tensoryard::Error& error) {
            return error.what();
        }
    }

    static std::string outcomeOfOld() { return outcomeOfOpening(caseFile("seed-opset-6")); }
    static std::string outcomeOfDamaged() {
        return outcomeOfOpening(caseFile("refused-crashes-the-converter"));
    }

    static onnx::ModelProto negation() {
        return parseOnnxModel(onnxFromText("g (float[2] x) => (float[2] y) { a = Neg(x) \n y = Neg(a) }"));
    }

    static auto handling(int signal, void (*handler)(int)) {
        return qScopeGuard([signal, old = std::signal(signal, handler)] { std::signal(signal, old); });
    }

    static int helpersStartedBy(const std::function<void()>& action) {
        const auto restore = handling(SIGCHLD, [](int) { ++endedChildren; });
        endedChildren = 0;
        action();
        return endedChildren;
    }

    static std::ptrdiff_t openDescriptors() {
        return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
    }

    static bool hasChildren() { return ::waitpid(-1, nullptr, WNOHANG) != -1; }

    /// A script that stands in for the helper.
    Path script(const std::string& name, const std::string& commands, bool greets = true) const {
        const Path file = scratch_.write(name, std::format("#!/bin/sh\nprintf %s \"{}\"\n{}\n",
                                                           greets ? onnxHelperGreeting : "", commands));
        std::filesystem::permissions(file, std::filesystem::perms::owner_all);
        return file;
    }

    static OnnxHelper helperAt(const Path& program) { return {program, std::chrono::minutes(1)}; }

    Scratch scratch_;

private slots:
    void theHostIsNeverForked() {
        QCOMPARE(::pthread_atfork([] { ++forks; }, nullptr, nullptr), 0);
        QCOMPARE(outcomeOfOld(), "opened");
        TY_CONTAINS(outcomeOfDamaged(), crashMessage);
        saveModel(scratch_ / "out.onnx", loadModel(caseFile("seed-composite"), builtinOperators()));
        QCOMPARE(forks.load(), 0);

        const pid_t child = ::fork();
        if (child == 0)
            ::_exit(0);
        ::waitpid(child, nullptr, 0);
        QCOMPARE(forks.load(), 1);
    }

    void oneHelperServesAWholeImportOrExport() {
        const std::string losses = "g (float[2,3] x, int64[2] t) => (float a, float b) { "
                                   "a = NegativeLogLikelihoodLoss(x, t) \n n = Neg(x) \n "
                                   "b = NegativeLogLikelihoodLoss(n, t) }";
        Graph graph;
        QCOMPARE(helpersStartedBy([&] { graph = importText(losses); }), 1);
        QCOMPARE(graph.nodesOf(own::module).size(), 2);
        QCOMPARE(helpersStartedBy([&] { saveModel(scratch_ / "losses.onnx", {graph}); }), 1);
    }

    void anOrdinaryModelStartsNone() {
        QCOMPARE(helpersStartedBy([] { loadModel(caseFile("seed-if"), builtinOperators()); }), 0);
    }

    void threadsImportAtOnceAndLeaveNothingBehind() {
        const std::ptrdiff_t descriptors = openDescriptors();
        std::vector<std::future<std::string>> outcomes(8);
        for (std::size_t at = 0; at < outcomes.size(); ++at)
            outcomes[at] = std::async(std::launch::async, at % 2 == 0 ? outcomeOfOld : outcomeOfDamaged);
        for (std::size_t at = 0; at < outcomes.size(); ++at)
            TY_CONTAINS(outcomes[at].get(), at % 2 == 0 ? "opened" : crashMessage);
        QCOMPARE(openDescriptors(), descriptors);
        QVERIFY(!hasChildren());
    }

    void theHostMayIgnoreItsChildren() {
        const auto restore = handling(SIGCHLD, SIG_IGN);
        QCOMPARE(outcomeOfOld(), "opened");
        TY_CONTAINS(outcomeOfDamaged(), crashMessage);
        QVERIFY(std::signal(SIGCHLD, SIG_IGN) == SIG_IGN);
    }

    void theHostMayHaveClosedItsInput() {
        const int input = ::dup(STDIN_FILENO);
        ::close(STDIN_FILENO);
        const auto restore = qScopeGuard([&] {
            ::dup2(input, STDIN_FILENO);
            ::close(input);
        });
        OnnxHelper helper;
        QCOMPARE(helper.inferTypes(negation()).value_info_size(), 1);
        QCOMPARE(::fcntl(STDIN_FILENO, F_GETFD), -1);
    }

    void theHelperGetsNoneOfTheHostsDescriptors() {
        const int inherited = ::fcntl(STDERR_FILENO, F_DUPFD, 100);
        const auto restore = qScopeGuard([&] { ::close(inherited); });
        const Path prober =
            script("prober", std::format("test -e /proc/self/fd/{} || echo closed >&2", inherited), false);
        TY_FAILS_WITH(helperAt(prober).inferTypes(negation()), "could not be started: closed");
    }

    void aHelperThatEndsInMidRequestRaisesNoSignal() {
        const auto restore = handling(SIGPIPE, SIG_DFL);
        onnx::ModelProto model = negation();
        model.set_doc_string(std::string(1 << 22, 'x'));
        TY_FAILS_WITH(helperAt(script("quitter", "exit")).inferTypes(model),
                      "ONNX's own library crashes on it");
    }

    void aHangIsEnded() {
        OnnxHelper helper(script("sleeper", "exec sleep 600"), std::chrono::milliseconds(50));
        TY_FAILS_WITH(helper.inferTypes(negation()), "ONNX's own library hangs on it");
        QVERIFY(!hasChildren());
    }

    void itStartsAgainAfterACrash() {
        OnnxHelper helper;
        TY_FAILS_WITH(helper.convert(parseOnnxModel(readFile(caseFile("refused-crashes-the-converter"))), 7),
                      "crashes on it");
        QCOMPARE(helper.inferTypes(negation()).value_info_size(), 1);
    }

    void aBrokenInstallationIsNotBlamedOnTheModel() {
        TY_FAILS_WITH(findOnnxHelper(scratch_ / "lib/libtensoryard.so"),
                      (scratch_ / "libexec/tensoryard-onnx-helper is missing").string());
        TY_FAILS_WITH(helperAt(script("unlinked", "echo no libonnx >&2", false)).inferTypes(negation()),
                      "unlinked could not be started: no libonnx");
        TY_FAILS_WITH(helperAt(script("other", "echo hello", false)).inferTypes(negation()),
                      "not from this version");
    }

    void largeWeightsStayInTheHost() {
        const Tensor weight = Tensor::generate(ElementType::F32, {1 << 16}, std::identity());
        onnx::ModelProto model = parseOnnxModel(
            onnxFromText("g (float[65536] x, float[65536] w) => (float[65536] y) { y = Add(x, w) }", 6, 3));
        onnx::TensorProto& initializer = *model.mutable_graph()->add_initializer();
        initializer.set_name("w");
        fillOnnxTensor(initializer, weight);

        const Path requests = scratch_ / "requests";
        OnnxHelper helper = helperAt(script(
            "recorder",
            std::format("tee '{}' | '{}'", requests.string(), findOnnxHelper(loadedModulePath()).string()),
            false));
        const onnx::ModelProto lifted = helper.convert(model, 7);
        QCOMPARE(lifted.opset_import(0).version(), 7);
        QVERIFY(tensorFromOnnx(lifted.graph().initializer(0), {}) == weight);
        QCOMPARE(helper.inferTypes(model).output_size(), 1);
        QCOMPARE_LT(readFile(requests).size(), 4096);
    }
};

TY_SUITE("onnx_helper", OnnxHelperTest);

} // namespace ty::test

#include "onnx_helper_test.moc"
