package io.onceguard;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * A group of keys with its terms. It is immutable: each setter returns a changed copy. Durations that are left out
 * take their defaults.
 */
public final class Guard {
    record ErrorRules(Predicate<Throwable> releases, Predicate<Throwable> holds) {
    }

    private static final Duration DEFAULT_WINDOW = Duration.ofHours(24);

    final Onceguard client;
    final ObjectNode terms;
    final Duration wait;
    final ErrorRules errors;
    final Listener listener;
    /** Null unless a callback settles unknown outcomes. */
    final Asker asker;
    /** Null unless the work has steps. */
    final Runner stepRunner;

    Guard(Onceguard client, String group) {
        this(client, Json.object().put("group", group).put("on_unknown", "hold"), Duration.ZERO,
            new ErrorRules(error -> false, error -> false), client.listener(), null, null);
    }

    private Guard(Onceguard client, ObjectNode terms, Duration wait, ErrorRules errors, Listener listener,
            Asker asker, Runner stepRunner) {
        if (stepRunner != null && !terms.path("on_unknown").asText().equals("hold")) {
            throw new IllegalStateException("with steps, say on each step what follows an unknown outcome");
        }
        this.client = client;
        this.terms = terms;
        this.wait = wait;
        this.errors = errors;
        this.listener = listener;
        this.asker = asker;
        this.stepRunner = stepRunner;
    }

    public Guard lease(Duration time) {
        return with("lease", time);
    }

    public Guard window(Duration time) {
        return with("window", time);
    }

    public Guard holdFor(Duration time) {
        return with("hold_for", time);
    }

    /** How long a duplicate waits for the first call's result. */
    public Guard waitFor(Duration time) {
        return new Guard(client, terms, time, errors, listener, asker, stepRunner);
    }

    /** The names that the group had before. Their keys still stop their duplicates. */
    public Guard formerGroups(List<String> names) {
        return with(changed -> {
            changed.remove("former_groups");
            names.forEach(name -> changed.withArray("former_groups").add(name));
        });
    }

    /** Runs the work again after an unknown outcome. Only for work that is safe to repeat. */
    public Guard retryUnknown() {
        return with(changed -> changed.put("on_unknown", "retry"));
    }

    /** For work whose whole effect is one transaction in the table's database. Set the other terms first. */
    public AskingGuard ask(AttemptTable table) {
        return new AskingGuard(asking(null), table);
    }

    /** After an unknown outcome, the asker says what happened. */
    public Guard ask(Asker callback) {
        return asking(Objects.requireNonNull(callback, "callback"));
    }

    /**
     * Says that every effect of the work is inside a {@link Step}. After a crash or an exception, the next call runs
     * the work again, and the steps that are done return their results.
     */
    public Guard steps() {
        return steps(Runner.PLAIN);
    }

    /** For a framework that ends the steps itself, as the Spring starter does. */
    public Guard steps(Runner runner) {
        return new Guard(client, terms.deepCopy().put("steps", true), wait, errors, listener, asker, runner);
    }

    /** Which exceptions, beside {@link NoEffect}, prove that the work had no effect. Any other holds the key. */
    public Guard releaseOn(Predicate<Throwable> test) {
        return new Guard(client, terms, wait, new ErrorRules(test, errors.holds()), listener, asker, stepRunner);
    }

    /** Adds exceptions that hold the key though they would free it, such as a subclass of one that releases. */
    public Guard holdOn(Predicate<Throwable> test) {
        return new Guard(client, terms, wait, new ErrorRules(errors.releases(), errors.holds().or(test)), listener,
            asker, stepRunner);
    }

    /** Keeps its claims from the client's {@link Listener}. For claims that guard no work of their own. */
    public Guard uncounted() {
        return new Guard(client, terms, wait, errors, new Listener() { }, asker, stepRunner);
    }

    /**
     * Finds out at start-up what would otherwise refuse every call. A store that cannot be reached now passes.
     *
     * @throws StoreOpenException if the store is a Redis that may forget records within this guard's window
     */
    public Guard requireFitStore() {
        String window = terms.path("window").textValue();
        client.claims().requireFitFor(
            window == null ? DEFAULT_WINDOW : Duration.ofMillis(Long.parseLong(window.replace("ms", ""))));
        return this;
    }

    public <T, E extends Throwable> T run(String key, Class<T> type, Work<T, E> work) throws E {
        return run(Key.of(key), type, work);
    }

    /**
     * Returns the work's result, from this call or an earlier one.
     *
     * @throws RefusedException if there is none yet
     */
    public <T, E extends Throwable> T run(Key key, Class<T> type, Work<T, E> work) throws E {
        return runAs(key, type, work);
    }

    /** For a generic result, such as a {@code List<Receipt>}. */
    public <T, E extends Throwable> T run(Key key, TypeReference<T> type, Work<T, E> work) throws E {
        return runAs(key, type.getType(), work);
    }

    /**
     * For work that ends elsewhere than it began. The caller must end an Attempt, or it is renewed for ever.
     *
     * @throws RefusedException if the work may not run and is not done
     */
    public Decision claim(Key key) {
        return claim(key, null);
    }

    /** With the type of the work's result, which an {@link Asker}'s must have. */
    public Decision claim(Key key, Type type) {
        return new Claim(this, key, type, null, null).decide();
    }

    String group() {
        return terms.path("group").asText();
    }

    /** The callback is null where an attempt table is asked. */
    Guard asking(Asker callback) {
        ObjectNode changed = terms.deepCopy().put("on_unknown", callback == null ? "ask" : "callback");
        return new Guard(client, changed, wait, errors, listener, callback, stepRunner);
    }

    /** The terms that this call's steps take. The listener counts calls, so it hears nothing of them. */
    Guard forStep() {
        return new Guard(client, terms.deepCopy().without("steps"), wait, errors, listener, null, null).uncounted();
    }

    private <T, E extends Throwable> T runAs(Key key, Type type, Work<T, E> work) throws E {
        return new Claim(this, key, type, null, null).run(work, Runner.PLAIN);
    }

    private Guard with(String field, Duration time) {
        return with(changed -> changed.put(field, time.toMillis() + "ms"));
    }

    private Guard with(Consumer<ObjectNode> change) {
        ObjectNode changed = terms.deepCopy();
        change.accept(changed);
        return new Guard(client, changed, wait, errors, listener, asker, stepRunner);
    }
}
