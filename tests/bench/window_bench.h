#pragma once

#include <QStringList>
#include <string>
#include <vector>

/// Benchmarks of the real window. Each prints its figures, and returns whether they met their targets.
namespace ty::bench {

/// Each model's live median is set against the command line's. The last is also watched for some minutes.
bool measureLiveWindow(const QStringList& models, int minutes);

/// `only` is empty, or names one part: start, gestures, insert, stride or size.
bool measureEditor(const std::string& only);
bool measureEngineCosts();
bool measureKernelChoice();

/// From choosing a store of 1,000 runs until its table and plot are drawn.
bool measureRunsTable();

/// From an edit of one layer until the new plan runs.
bool measureEditLatency(const QString& model);

/// Starts as the program does, and prints a line once the example is drawn.
void startAndTell();

/// With the event loop running.
void wait(int durationMs);

bool judge(bool isMet, const std::string& line);
double quantileOf(std::vector<double> values, double fraction);

} // namespace ty::bench
