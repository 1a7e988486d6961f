// Usage: window_bench choice | editor [PART] | engine | runs | edits MODEL | live [--minutes N] MODEL...

#include "tests/bench/window_bench.h"

#include "engine/core/error.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QSettings>
#include <QTemporaryDir>
#include <QTimer>
#include <cmath>
#include <iostream>

namespace ty::bench {

void wait(int durationMs) {
    QEventLoop loop;
    QTimer::singleShot(durationMs, Qt::PreciseTimer, &loop, &QEventLoop::quit);
    loop.exec();
}

bool judge(bool isMet, const std::string& line) {
    std::cout << (isMet ? "  met    " : "  MISSED ") << line << '\n' << std::flush;
    return isMet;
}

double quantileOf(std::vector<double> values, double fraction) {
    std::ranges::sort(values);
    const double rank = fraction * static_cast<double>(values.size() - 1);
    return std::lerp(values[static_cast<std::size_t>(rank)],
                     values[static_cast<std::size_t>(std::ceil(rank))], rank - std::floor(rank));
}

namespace {

bool runBenchmark(const QCommandLineParser& arguments) {
    const QStringList words = arguments.positionalArguments();
    if (words.value(0) == "live")
        return measureLiveWindow(words.mid(1), arguments.value("minutes").toInt());
    if (words.value(0) == "editor")
        return measureEditor(words.value(1).toStdString());
    if (words.value(0) == "engine")
        return measureEngineCosts();
    if (words.value(0) == "choice")
        return measureKernelChoice();
    if (words.value(0) == "runs")
        return measureRunsTable();
    if (words.value(0) == "edits")
        return measureEditLatency(words.value(1));
    if (words.value(0) != "start")
        fail("name a benchmark: choice, editor, edits, engine, live or runs");
    startAndTell();
    return true;
}

} // namespace
} // namespace ty::bench

int main(int argc, char** argv) {
    try {
        if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY"))
            qputenv("QT_QPA_PLATFORM", "offscreen");
        const QApplication application(argc, argv);
        const QTemporaryDir settings; // The user's settings, modules and recovery files are left alone.
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, settings.path());
        qputenv("XDG_DATA_HOME", settings.path().toUtf8());
        QApplication::setOrganizationName("Tensoryard");
        QCommandLineParser arguments;
        arguments.addOption({"minutes", "How long to watch the last model.", "N", "10"});
        arguments.process(application);
        return ty::bench::runBenchmark(arguments) ? 0 : 1;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
