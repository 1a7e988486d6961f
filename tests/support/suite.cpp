#include "tests/support/suite.h"

#include <QSettings>
#include <fstream>

#ifdef TENSORYARD_GUI
#include <QApplication>
using Application = QApplication;
#else
using Application = QCoreApplication;
#endif

namespace ty::test {
namespace {

/// The status that tests/CMakeLists.txt tells CTest to show as skipped.
constexpr int exitSkipped = 77;

bool hasSkipped = false;

std::map<std::string, QObject* (*)()>& suites() {
    static std::map<std::string, QObject* (*)()> registered;
    return registered;
}

} // namespace

bool registerSuite(const char* name, QObject* (*make)()) { return suites().emplace(name, make).second; }

void noteSkipped() { hasSkipped = true; }

std::string errorOf(const std::function<void()>& action) {
    try {
        action();
        return "no error";
    } catch (const Error& error) {
        return error.what();
    }
}

Path Scratch::write(const std::string& name, std::string_view content) const {
    std::ofstream(*this / name, std::ios::binary) << content;
    return *this / name;
}

std::vector<Path> Scratch::filesEndingIn(std::string_view extension) const {
    std::vector<Path> found;
    for (const auto& entry : std::filesystem::directory_iterator(path())) {
        if (entry.path().extension() == extension)
            found.push_back(entry.path());
    }
    return found;
}

Path examplePath() { return TENSORYARD_SOURCE_DIR "/resources/examples/early-exit.tyard"; }

} // namespace ty::test

/// Usage: tensoryard_tests SUITE [Qt Test's arguments]
int main(int argc, char** argv) {
    const Application application(argc, argv);
    const QTemporaryDir settings; // Tests must neither read nor change the user's.
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, settings.path());
    if (!qEnvironmentVariableIsSet("TENSORYARD_TEST_CRASH"))
        qputenv("XDG_DATA_HOME", settings.path().toUtf8());
    Application::setOrganizationName("Tensoryard");
    Application::setAttribute(Qt::AA_DontUseNativeDialogs);

    const auto suite = ty::test::suites().find(argc > 1 ? argv[1] : "");
    if (suite == ty::test::suites().end()) {
        for (const auto& [name, make] : ty::test::suites())
            qWarning("%s", name.c_str());
        qWarning("Name one of these suites.");
        return 2;
    }
    const int failures = QTest::qExec(std::unique_ptr<QObject>(suite->second()).get(), argc - 1, argv + 1);
    if (failures > 0)
        return 1;
    return ty::test::hasSkipped ? ty::test::exitSkipped : 0;
}
