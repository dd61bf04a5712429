package io.onceguard;

import com.fasterxml.jackson.core.type.TypeReference;
import java.lang.reflect.Type;
import java.sql.SQLException;
import java.util.function.Predicate;

/**
 * One effect of a call with {@link Guard#steps()}. It runs once for the call's key, and later runs of the call get its
 * result. After an unknown outcome it is held, unless it is told otherwise. Each setter returns a changed copy.
 */
public final class Step {
    /** Work with no result. */
    @FunctionalInterface
    public interface Action<E extends Throwable> {
        void run(Attempt step) throws E;
    }

    private final Steps steps;
    private final String name;
    private final Guard guard;
    private final Key key;
    private final Runner runner;

    Step(Steps steps, String name, Guard guard, Key key, Runner runner) {
        this.steps = steps;
        this.name = name;
        this.guard = guard;
        this.key = key;
        this.runner = runner;
    }

    /** A step of the call that runs on this thread. For another thread, use {@link Attempt#step}. */
    public static Step named(String name) {
        return Attempt.current().step(name);
    }

    /** Runs it again after an unknown outcome. Only for work that is safe to repeat under its {@link Attempt#key()}. */
    public Step retryUnknown() {
        return with(guard.retryUnknown());
    }

    /** After an unknown outcome, the asker says what happened. */
    public Step ask(Asker asker) {
        return with(guard.ask(asker));
    }

    /** Replaces the call's {@link Guard#releaseOn}. */
    public Step releaseOn(Predicate<Throwable> test) {
        return with(guard.releaseOn(test));
    }

    /** Adds to the call's {@link Guard#holdOn}. */
    public Step holdOn(Predicate<Throwable> test) {
        return with(guard.holdOn(test));
    }

    /**
     * Returns the work's result, from this run of the call or an earlier one.
     *
     * @throws RefusedException if there is none yet
     */
    public <T, E extends Throwable> T run(Class<T> type, Work<T, E> work) throws E {
        return claimOf(type, null).run(work, runner);
    }

    /** For a generic result, such as a {@code List<Receipt>}. */
    public <T, E extends Throwable> T run(TypeReference<T> type, Work<T, E> work) throws E {
        return claimOf(type.getType(), null).run(work, runner);
    }

    public <E extends Throwable> void run(Action<E> action) throws E {
        run(Void.class, step -> {
            action.run(step);
            return null;
        });
    }

    /** For a step whose whole effect is one transaction in the table's database, as with {@link AskingGuard}. */
    public <T, E extends Throwable> T run(AttemptTable table, Class<T> type, SqlWork<T, E> work)
            throws E, SQLException {
        return AskingGuard.run(claimOf(type, table).decide(), table, type, work);
    }

    public <T, E extends Throwable> T run(AttemptTable table, TypeReference<T> type, SqlWork<T, E> work)
            throws E, SQLException {
        return AskingGuard.run(claimOf(type.getType(), table).decide(), table, type.getType(), work);
    }

    /**
     * For a framework that runs the step, as the Spring starter does. It must end an Attempt.
     *
     * @param type of the step's result
     * @param table null, or as for {@link AskingGuard#claimForFramework}
     */
    public Decision claimForFramework(Type type, AttemptTable table) {
        return claimOf(type, table).decide();
    }

    private Claim claimOf(Type type, AttemptTable table) {
        return new Claim(table == null ? guard : guard.asking(null), key, type, table, steps.begin(name));
    }

    private Step with(Guard changed) {
        return new Step(steps, name, changed, key, runner);
    }
}
