#include "engine/io/document/graph_json.h"
#include "engine/report/profile_csv.h"
#include "engine/report/profile_formats.h"
#include "tests/support/sketch.h"
#include "tests/support/suite.h"

namespace ty::test {

class ReportsTest : public QObject {
    Q_OBJECT

    /// The report of a model whose first layer has this name.
    static std::string written(const ProfileFormat& format, const std::string& name) {
        Sketch sketch;
        sketch.input("x", "4x64")
            .add("first", "Tanh", "x")
            .add("second", "Softmax", "first")
            .output("second");
        sketch.graph.update(sketch.id("first"), [&](Node& node) { node.name = name; });
        const ProfileReport report = profileOf(Session(sketch.graph, {}), 5);
        const Scratch scratch;
        format.save(scratch / "report",
                    {.model = {sketch.graph},
                     .plan = {.conditions = report.conditions},
                     .profile = report.profile,
                     .ceilings = Ceilings{100e9, {{"memory", 10e9}}}},
                    name);
        return readFile(scratch / "report");
    }

private slots:
    void namesStayTextInThePage() {
        const std::string name = "</script><img src=x onerror='go()'>&";
        const std::string page = written(htmlFormat, name);
        TY_CONTAINS(page, "&#60;/script&#62;&#60;img src=x");
        QCOMPARE(page.find("<img"), std::string::npos);
        for (const char* part : {"<svg role=\"img\" aria-label=\"Graph\"", "<table", "Roofline"})
            TY_CONTAINS(page, part);
        for (const char* link : {"<script src", "stylesheet", "url(", "://"})
            QCOMPARE(page.find(link), std::string::npos);
    }

    void namesCannotBecomeFormulas() {
        QCOMPARE(spreadsheetText("=1+1"), "'=1+1");
        QCOMPARE(spreadsheetText("\t@SUM(A1)"), "' @SUM(A1)");
        QCOMPARE(spreadsheetText("a;-b"), "a;'-b");
        QCOMPARE(spreadsheetText("conv + relu"), "conv + relu");
        TY_CONTAINS(written(csvFormat, "=A(\"x\",\n1)"), "\r\n\"'=A(\"\"x\"\", 1)\",\"eltwise\",forward,");
    }

    void aTracesStepsFollowEachOtherInsideTheirRun() {
        const Json trace = parseJson(written(traceFormat, "a \"quoted\" name"));
        std::map<int, std::vector<Json>> tracks;
        for (const Json& event : trace.at("traceEvents")) {
            if (event.at("ph") == "X")
                tracks[event.at("tid")].push_back(event);
        }
        QCOMPARE(tracks.size(), 2);
        for (const auto& [track, events] : tracks) {
            QCOMPARE(events.size(), 4);
            const auto endOf = [](const Json& event) {
                return event.at("ts").get<double>() + event.at("dur").get<double>();
            };
            QCOMPARE(events[2].at("name").get<std::string>(), "a \"quoted\" name");
            QCOMPARE(events[3].at("ts").get<double>(), endOf(events[2]));
            QCOMPARE_LE(endOf(events[3]), endOf(events[0]) + 1e-6);
        }
    }

    void bytesThatAreNoUtf8SpoilNoFormat() {
        for (const ProfileFormat& format : profileFormats)
            TY_CONTAINS(written(format, "caf\xE9 noir"), " noir");
    }
};

TY_SUITE("reports", ReportsTest);

} // namespace ty::test

#include "reports_test.moc"
#include <nlohmann/json.hpp>
