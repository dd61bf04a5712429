package io.onceguard;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;

/** Where claims are decided: at the claims service, or in this process. An outage is a RefusedException. */
interface Claims {
    enum Standing { OWNER, OUSTED, RUN_OUT }

    /** The caller must end a grant. {@code wait} is the one in the request. */
    Reply claim(ObjectNode request, Duration wait);

    /** Says whether the attempt may begin its work now. */
    Standing confirm(Attempt attempt);

    /** Keeps the attempt's lease until it ends, and tells it of a loss. */
    void keep(Attempt attempt);

    /** A failure to get through is never the caller's error. The result is JSON, or null. */
    void end(Attempt attempt, EndingKind kind, String result);

    /** As {@link #end}, but returns before the store has answered. */
    void endLater(Attempt attempt, EndingKind kind);

    void resolve(String id, ObjectNode finding);

    boolean isReady();

    /** @throws StoreOpenException if the store is known to be unfit for records with this window */
    void requireFitFor(Duration window);

    /** Waits up to the time-out for unwritten endings. */
    void flush();

    void close();
}
