package io.onceguard;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;
import java.lang.reflect.Type;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/** One call's or step's request for a key, from the question to the decision. */
final class Claim {
    private static final List<Outcome> REFUSALS =
        List.of(Outcome.IN_FLIGHT, Outcome.OUTCOME_UNKNOWN, Outcome.KEY_REUSED);

    final Guard guard;
    final Key key;
    final Steps.Use step;
    private final Onceguard client;
    private final Type type;
    private final AttemptTable table;
    private final String group;
    private final ObjectNode request;
    private long askedAt;

    /** The result's type, the table and the step may each be null. */
    Claim(Guard guard, Key key, Type type, AttemptTable table, Steps.Use step) {
        this.guard = guard;
        this.key = key;
        this.step = step;
        this.client = guard.client;
        this.type = type;
        this.table = table;
        group = guard.group();
        request = guard.terms.deepCopy().put("key", key.value());
        if (key.fingerprint() != null) {
            request.put("fingerprint", key.fingerprint());
        }
        if (!key.labels().isEmpty()) {
            key.labels().forEach(request.putObject("labels")::put);
        }
        if (!guard.wait.isZero()) {
            request.put("wait", guard.wait.toMillis() + "ms");
        }
        if (step != null) {
            request.put("step", step.name);
        }
    }

    /** Returns the work's result, from this claim or an earlier one. */
    @SuppressWarnings("unchecked")
    <T, E extends Throwable> T run(Work<T, E> work, Runner runner) throws E {
        Decision decision = decide();
        if (decision instanceof Done done) {
            return (T) done.result(type);
        }
        AtomicReference<T> result = new AtomicReference<>();
        try {
            runner.run((Attempt) decision, attempt -> {
                result.set(work.run(attempt));
                return attempt.completion(result.get(), type);
            });
        } catch (Throwable error) {
            throw (E) error;
        }
        return result.get();
    }

    Decision decide() {
        try {
            Reply reply = send();
            if ((table != null || guard.asker != null) && reply.status() == 409 && reply.text("attempt_id") != null) {
                resolve(reply);
                reply = send();
            }
            return read(reply);
        } catch (RuntimeException error) {
            if (step != null) {
                step.threw();
            }
            if (error instanceof RefusedException refusal) {
                tell(refusal);
            }
            throw error;
        }
    }

    private void tell(RefusedException refusal) {
        // When its owner died, this is the first that the application hears of it.
        if (refusal.outcome() == Outcome.OUTCOME_UNKNOWN) {
            Log.warn("key held", refusal.recordId().orElse(""), describe() + ", a call was refused");
        }
        guard.listener.onOutcome(group, refusal.outcome());
    }

    /** For the log. */
    String describe() {
        return "group " + group + (step == null ? "" : ", step " + Json.object().textNode(step.name));
    }

    /** The key that the work and an asker are given. */
    String keyIn(Reply reply) {
        return step == null ? key.value() : reply.text("step_key");
    }

    private Reply send() {
        askedAt = System.nanoTime();
        return client.claim(request, guard.wait);
    }

    private void resolve(Reply unknown) {
        AttemptTable.Finding finding;
        try {
            finding = table != null ? table.ask(unknown.text("attempt_id")) : askTheAsker(unknown);
        } catch (Exception error) {
            if (error instanceof InterruptedException) {
                Thread.currentThread().interrupt();
            }
            throw refusal(Outcome.OUTCOME_UNKNOWN, unknown, error);
        }
        if (!List.of("done", "none").contains(finding.effect())) {
            throw refusal(Outcome.OUTCOME_UNKNOWN, unknown, null);
        }
        ObjectNode body = Json.object().put("attempt_id", unknown.text("attempt_id")).put("effect", finding.effect());
        if (finding.answer() != null && Results.fits(finding.answer())) {
            body.putRawValue("result", new RawValue(finding.answer()));
        }
        // If someone else resolved it first, the new claim says how.
        client.claims().resolve(unknown.text("id"), body);
    }

    private AttemptTable.Finding askTheAsker(Reply unknown) throws Exception {
        Map<String, String> labels = new HashMap<>();
        unknown.body().path("labels").fieldNames()
            .forEachRemaining(name -> labels.put(name, unknown.body().path("labels").path(name).asText()));
        Finding finding = guard.asker.ask(
            new Question(unknown.text("id"), unknown.text("attempt_id"), Map.copyOf(labels), keyIn(unknown)));
        Object result = finding.effect() == Finding.Effect.DONE ? finding.result() : null;
        return new AttemptTable.Finding(finding.effect().name().toLowerCase(Locale.ROOT), result == null ? null
            : Results.writeOrLog(client.codec(), result, type == null ? result.getClass() : type, unknown.text("id")));
    }

    private Decision read(Reply reply) {
        if (reply.status() == 201 && reply.text("id") != null && reply.text("owner") != null) {
            Attempt attempt = new Attempt(this, reply, askedAt);
            attempt.confirm();
            attempt.onLost(() -> guard.listener.onLeaseLost(group));
            try {
                guard.listener.onOutcome(group, Outcome.EXECUTED);
            } catch (RuntimeException error) {
                attempt.notStarted();
                throw error;
            }
            client.claims().keep(attempt);
            return attempt;
        }
        if (reply.status() == 200 && "done".equals(reply.text("state"))) {
            boolean isKept = reply.body().path("result_kept").asBoolean(reply.body().has("result"));
            guard.listener.onOutcome(group, isKept ? Outcome.REPLAYED : Outcome.RESULT_NOT_KEPT);
            return new Done(reply.text("id"), isKept ? reply.body().get("result").toString() : null, client.codec(),
                step == null ? null : step.name);
        }
        for (Outcome outcome : REFUSALS) {
            if (outcome.code().equals(reply.text("code"))) {
                throw refusal(outcome, reply, null);
            }
        }
        String message = "onceguard answered " + reply.status() + ": " + reply.body().path("detail").asText();
        throw reply.status() == 400 || reply.status() == 413 ? new InvalidClaimException(message)
            : new OnceguardException(message, null);
    }

    private static RefusedException refusal(Outcome outcome, Reply reply, Throwable cause) {
        return new RefusedException(outcome, reply.text("detail"), reply.text("id"), reply.retryAfter(), cause);
    }
}
