#include "app/files/recovery.h"

#include "app/files/dialogs.h"
#include "engine/io/document/document.h"
#include "widgets/common/offer_bar.h"
#include "widgets/common/plain_text.h"

#include <QDir>
#include <QLocale>
#include <QStandardPaths>
#include <QUuid>
#include <nlohmann/json.hpp>

namespace ty::app {
namespace {

constexpr int recoveryVersion = 1;
constexpr int debounceMs = 1'500;
constexpr int longestWaitMs = 20'000;
constexpr auto recoveryModelFile = "/model.tyard";
constexpr auto recoveryInfoFile = "/about.json";

QString recoveryRoot() {
    return QStandardPaths::writableLocation(QStandardPaths::AppLocalDataLocation) + "/recovery";
}

/// A lock never goes stale with age. It can be taken over only when the process that holds it has died.
bool takeLock(QLockFile& lock) {
    lock.setStaleLockTime(0);
    return lock.isLocked() || lock.tryLock();
}

/// Returns `fallback` if about.json is damaged, because the model is still worth restoring.
QString recoveryField(const QString& folder, const char* key, const QString& fallback) {
    try {
        return ui::toQt(
            nlohmann::json::parse(readFile(toPath(folder + recoveryInfoFile))).at(key).get<std::string>());
    } catch (const std::exception&) {
        return fallback;
    }
}

} // namespace

Recovery::Recovery(ui::Document& document, ui::LiveRun& live, DocumentFiles& files, ui::OfferBar& bar)
    : document_(document),
      live_(live),
      files_(files),
      bar_(bar),
      folder_(recoveryRoot() + "/" + QUuid::createUuid().toString(QUuid::WithoutBraces)),
      lock_(folder_ + ".lock") {
    writer_.setMaxThreadCount(1);
    for (QTimer* timer : {&debounceTimer_, &deadlineTimer_}) {
        timer->setSingleShot(true);
        timer->callOnTimeout(this, &Recovery::update);
    }
    connect(&document, &ui::Document::changed, this, [this] {
        debounceTimer_.start(debounceMs);
        if (!deadlineTimer_.isActive())
            deadlineTimer_.start(longestWaitMs);
    });
    connect(&document.history(), &QUndoStack::cleanChanged, this, [this](bool isClean) {
        if (isClean)
            debounceTimer_.start(0);
    });
}

Recovery::~Recovery() {
    writer_.waitForDone();
    for (const QString& folder : restored_ + QStringList{folder_})
        QDir(folder).removeRecursively();
}

void Recovery::update() {
    deadlineTimer_.stop();
    debounceTimer_.stop();
    if (isWriting_) {
        debounceTimer_.start(debounceMs);
    } else if (document_.history().isClean()) {
        for (const QString& folder : std::exchange(restored_, {}) + QStringList{folder_})
            QDir(folder).removeRecursively();
    } else {
        const nlohmann::json about{{"format", "tensoryard-recovery"},
                                   {"version", recoveryVersion},
                                   {"name", files_.displayName().toStdString()},
                                   {"path", files_.savePath().toStdString()},
                                   {"fingerprint", files_.fingerprint().toStdString()}};
        write(document_.model(), about.dump(2));
    }
}

void Recovery::write(const Model& model, const std::string& about) {
    QDir().mkpath(recoveryRoot());
    // The folder is private, because the original model may be readable only by its owner.
    QFile::setPermissions(recoveryRoot(), QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
    takeLock(lock_);
    isWriting_ = true;
    live_.setSuspended(true);
    writer_.start([this, model, about] {
        std::string failure;
        try {
            QDir().mkpath(folder_);
            replaceFile(toPath(folder_ + recoveryInfoFile), {about});
            writeDocument(toPath(folder_ + recoveryModelFile), model, true);
        } catch (const std::exception& error) {
            failure = error.what();
        }
        QMetaObject::invokeMethod(
            this,
            [this, failure] {
                isWriting_ = false;
                live_.setSuspended(false);
                for (const QString& folder : failure.empty() ? std::exchange(restored_, {}) : QStringList())
                    QDir(folder).removeRecursively();
                if (!std::exchange(hasWarned_, !failure.empty()) && hasWarned_)
                    emit document_.noticed(
                        ui::toQt("No recovery copy can be kept, so save often. The cause: " + failure));
            },
            Qt::QueuedConnection);
    });
}

void Recovery::offerAbandoned() {
    offeredLock_.reset();
    for (const QFileInfo& entry :
         QDir(recoveryRoot()).entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot, QDir::Time)) {
        const QString folder = entry.absoluteFilePath();
        auto lock = std::make_unique<QLockFile>(folder + ".lock");
        if (folder == folder_ || alreadyOffered_.contains(folder) || !takeLock(*lock))
            continue;
        const QFileInfo model(folder + recoveryModelFile);
        if (!model.exists()) {
            QDir(folder).removeRecursively(); // Its first copy was never finished.
            continue;
        }
        offeredLock_ = std::move(lock);
        alreadyOffered_ << folder;
        bar_.offer(QString("Tensoryard stopped with unsaved changes to %1, last made on %2.")
                       .arg(recoveryField(folder, "name", "a model"),
                            QLocale().toString(model.lastModified(), QLocale::ShortFormat)),
                   {{"Recover", [this, folder] { restore(folder); }},
                    {"Discard",
                     [this, folder] {
                         QDir(folder).removeRecursively();
                         offerAbandoned();
                     }},
                    {"Later", [this] { offerAbandoned(); }}});
        return;
    }
}

/// A copy that cannot be opened is kept for another try.
void Recovery::restore(const QString& folder) {
    if (files_.openUnsaved(folder + recoveryModelFile, recoveryField(folder, "name", "Recovered"),
                           recoveryField(folder, "path", {}), recoveryField(folder, "fingerprint", {}))) {
        restored_ << folder;
        update();
    }
    offerAbandoned();
}

} // namespace ty::app
