#include "engine/core/os/child_process.h"
#include "engine/session/sample_runner.h"
#include "engine/worker/reply_reader.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

#include <nlohmann/json.hpp>

namespace ty::test {

class JobsTest : public QObject {
    Q_OBJECT

    static Graph layers() {
        Sketch sketch;
        sketch.input("x", "Nx8");
        sketch.graph.update(sketch.id("x"), [](Node& node) {
            node.attributes["samples"] = literal("[[1, 2, 3, 4, 5, 6, 7, 8]]");
        });
        return sketch.add("dense", "Gemm", "x", "units=64").add("relu", "Relu", "dense").output("relu").graph;
    }

    /// Sends the jobs to one real worker, and returns all that it says.
    static std::vector<Reply> repliesTo(const std::vector<Request>& jobs) {
        const ChildProcess worker({TENSORYARD_PROGRAM, "worker"});
        MessageCodec codec;
        for (const Request& job : jobs)
            worker.write(codec.encode(job).joined());
        ReplyReader reader;
        std::vector<Reply> replies;
        for (std::size_t ended = 0; ended < jobs.size();) {
            if (std::optional<Reply> reply = reader.next()) {
                ended += std::holds_alternative<JobProgress>(*reply) ? 0 : 1;
                replies.push_back(std::move(*reply));
            } else if (const std::string bytes = worker.read(); bytes.empty()) {
                fail("the worker ended");
            } else {
                reader.append(bytes);
            }
        }
        return replies;
    }

private slots:
    void aStudyTellsItsProgressAndThenItsResult() {
        const std::vector<Reply> replies =
            repliesTo({SweepJob{{layers()}, {}, {{SweepKind::Batch, "batch", {"1", "2"}}}, 1e-3}});
        std::vector<double> progress;
        for (const Reply& reply : replies | std::views::take(replies.size() - 1))
            progress.push_back(std::get<JobProgress>(reply).done);
        QCOMPARE(progress.size(), 2U * sweepPasses + 1);
        QVERIFY(std::ranges::is_sorted(progress));
        QCOMPARE(std::get<Sweep>(replies.back()).points.at(1).latenciesNs.size(), std::size_t{sweepPasses});
    }

    void aWorkerOutlivesAJobThatFails() {
        const std::vector<Reply> replies =
            repliesTo({QuantiseJob{}, LiveRequest{.graph = layers(), .maxRuns = 1}});
        TY_CONTAINS(std::get<JobFailure>(replies.at(replies.size() - 2)).message, "needs an Input");
        QCOMPARE(std::get<LiveReply>(replies.back()).samples.size(), 1);
    }

    void aResultCrossesWhole() {
        const QuantiseResult result = runJob(QuantiseJob{.model = {layers()}, .seconds = 1e-3}, {});
        const auto crossed = std::get<QuantiseResult>(acrossTheWire(result));
        QCOMPARE(toJson(crossed).dump(), toJson(result).dump());
        QCOMPARE(resultsOf(crossed.quantised.graph), resultsOf(withoutProvenance(result.quantised.graph)));
    }

    void twoModelsInOneJobShareTheirWeights() {
        const Graph graph = layers();
        const std::size_t weightBytes = graph.weights().at("dense.weight").tensor.bytes().size();
        const FramePieces frame = MessageCodec().encode(
            CompareJob{{{{graph}, {graph, {}, {.shapes = {{"x", {Dim::named("M"), 8}}}}}}}});
        QCOMPARE(std::ranges::count(frame.tail, weightBytes,
                                    [](const Tensor& sent) { return sent.bytes().size(); }),
                 1);
        const auto job = std::get<CompareJob>(MessageCodec().decodeRequest(frame.joined()));
        QVERIFY(job.models[0].graph == graph && job.models[1].graph == graph);
        QCOMPARE(toString(job.models[1].inputs.shapes.at("x")), "M×8");
    }
};

TY_SUITE("jobs", JobsTest);

} // namespace ty::test

#include "jobs_test.moc"
