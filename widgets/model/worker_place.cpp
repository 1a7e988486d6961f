#include "widgets/model/worker_place.h"

#include "engine/core/error.h"

#include <QRegularExpression>

namespace ty::ui {

void checkHost(const QString& host) {
    static const QRegularExpression form(
        QRegularExpression::anchoredPattern(R"((\w[\w.-]*@)?[\w:][\w.:-]*)"));
    if (!form.match(host).hasMatch())
        fail("'{}' is not a host. Give a name from your ssh configuration, HOST or USER@HOST; ports and keys "
             "belong "
             "in that configuration",
             host.toStdString());
}

QStringList WorkerPlace::commandLine(const QString& program) const {
    QStringList words{"worker"};
    if (!instructionSet.isEmpty())
        words << "--isa=" + instructionSet;
    if (!isRemote())
        return QStringList{program} + words;
    checkHost(host);
    // Nobody could answer a prompt, a terminal would mangle the frames, and a silent link must count as lost.
    return {"ssh",
            "-T",
            "-oBatchMode=yes",
            "-oClearAllForwardings=yes",
            "-oConnectTimeout=10",
            "-oServerAliveInterval=5",
            "--",
            host,
            R"(env PATH="$PATH:$HOME/.local/bin" tensoryard )" + words.join(' ')};
}

} // namespace ty::ui
