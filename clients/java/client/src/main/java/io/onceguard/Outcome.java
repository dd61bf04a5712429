package io.onceguard;

import java.util.Locale;

/** What a claim came to. */
public enum Outcome {
    /** This call may run the work. */
    EXECUTED,
    /** An earlier call did the work, and its result is at hand. */
    REPLAYED,
    /** An earlier call did the work, but its result could not be stored or read. */
    RESULT_NOT_KEPT,
    /** Another call is doing the work, and may yet fail. */
    IN_FLIGHT,
    /** An earlier call may have done the work. The key is held until someone resolves it. */
    OUTCOME_UNKNOWN,
    /** The key was used with another fingerprint. */
    KEY_REUSED,
    /** The store or the claims service cannot be reached. */
    STORE_UNAVAILABLE;

    /** The name that the service, its logs and its metrics use. */
    public String code() {
        return name().toLowerCase(Locale.ROOT);
    }
}
