#pragma once

#include "engine/core/error.h"
#include "engine/core/os/files.h"

#include <QTemporaryDir>
#include <QTest>
#include <functional>

namespace ty::test {

bool registerSuite(const char* name, QObject* (*make)());

/// `name` is the file's name without _test.cpp.
#define TY_SUITE(name, Class)                                                                                \
    const bool registered##Class = registerSuite(name, []() -> QObject* { return new (Class); })

void noteSkipped();

/// Skips a case for want of something that it needs. CTest then shows the suite as skipped, and not as
/// passed.
#define TY_SKIP(reason)                                                                                      \
    do {                                                                                                     \
        noteSkipped();                                                                                       \
        QSKIP(reason);                                                                                       \
    } while (false)

/// The message of the Error that `action` throws, or "no error".
std::string errorOf(const std::function<void()>& action);

#define TY_CONTAINS(text, part)                                                                              \
    do {                                                                                                     \
        const std::string whole = std::string(text);                                                         \
        QVERIFY2(whole.find(part) != std::string::npos, (whole + "\n  lacks: " + (part)).c_str());           \
    } while (false)

#define TY_FAILS_WITH(statement, part) TY_CONTAINS(errorOf([&] { statement; }), part)

/// A folder that is removed with all in it.
class Scratch {
public:
    Path path() const { return folder_.path().toStdString(); }
    Path operator/(const std::string& name) const { return path() / name; }
    Path write(const std::string& name, std::string_view content) const;
    std::vector<Path> filesEndingIn(std::string_view extension) const;

private:
    QTemporaryDir folder_;
};

Path examplePath();

} // namespace ty::test
