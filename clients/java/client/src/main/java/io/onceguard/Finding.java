package io.onceguard;

/**
 * An {@link Asker}'s answer.
 *
 * @param result what the work would have returned, or null
 */
public record Finding(Effect effect, Object result) {
    public enum Effect { DONE, NONE, UNKNOWN }

    /** The work happened. The result is replayed from now on. */
    public static Finding done(Object result) {
        return new Finding(Effect.DONE, result);
    }

    /** The work happened, and has no result. */
    public static Finding done() {
        return done(null);
    }

    /** The attempt had no effect <b>and never will</b>, though it may still be running. The work runs again. */
    public static Finding none() {
        return new Finding(Effect.NONE, null);
    }

    /** It cannot be found out now. The key stays held, and the next call asks again. */
    public static Finding unknown() {
        return new Finding(Effect.UNKNOWN, null);
    }
}
