package io.onceguard;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.lang.reflect.Type;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/** The right to run a key's work. Its lease is renewed until it is ended, and only the first ending counts. */
public final class Attempt implements Decision {
    private static final ThreadLocal<Attempt> CURRENT = new ThreadLocal<>();

    private final Claim claim;
    private final Reply grant;
    private final Duration lease;
    private final Onceguard client;
    /** Null unless this is a call with steps. */
    private final Steps steps;
    private final Attempt enclosing = CURRENT.get();
    private final CompletableFuture<Void> lost = new CompletableFuture<>();
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    private final AtomicBoolean isEnding = new AtomicBoolean();
    private volatile long renewedAt;
    private volatile EndingKind chosenEnding;
    private volatile Throwable innerError;

    /** The lease is counted from {@code askedAt}, since the grant may have been on its way for long. */
    Attempt(Claim claim, Reply grant, long askedAt) {
        this.claim = claim;
        this.grant = grant;
        lease = Duration.ofMillis(grant.body().path("lease_ms").asLong());
        renewedAt = askedAt;
        client = claim.guard.client;
        steps = claim.guard.stepRunner == null ? null : new Steps(this);
    }

    /** The attempt of the innermost guarded work that runs on this thread. */
    public static Attempt current() {
        Attempt attempt = CURRENT.get();
        if (attempt == null) {
            throw new IllegalStateException("no guarded work is running on this thread");
        }
        return attempt;
    }

    /** No other attempt ever has it. */
    public String id() {
        return grant.text("attempt_id");
    }

    /** Above 1, an earlier attempt may have done the work. */
    public int number() {
        return grant.body().path("attempt").asInt();
    }

    public String recordId() {
        return grant.text("id");
    }

    /** The work's key. That of a step is 32 hex digits, the same for all its attempts, for an Idempotency-Key. */
    public String key() {
        return claim.keyIn(grant);
    }

    /** A step of this call, which may run on any thread. Its name has 1 to 128 bytes, and is stored. */
    public Step step(String name) {
        if (steps == null) {
            throw new IllegalStateException("the step " + name + (claim.step != null ? " is inside another step"
                : " needs a call with steps: use Guard.steps() or @Once(steps = true)"));
        }
        Key.requireUnicode(name);
        return new Step(steps, name, claim.guard.forStep(), claim.key, claim.guard.stepRunner);
    }

    /** Whether the lease has run out or was taken over. */
    public boolean isLost() {
        return lost.isDone();
    }

    /** Throws LeaseLostException if the lease is lost. Call it now and then in long work. */
    public void check() {
        if (isLost()) {
            throw new LeaseLostException(recordId());
        }
    }

    /** The action runs when the lease is lost, on a thread that serves all leases. It must not block. */
    public void onLost(Runnable action) {
        lost.thenRun(action);
    }

    /** The action runs once the attempt has ended, however it ends. */
    public void onEnded(Runnable action) {
        ended.thenRun(action);
    }

    /** Says that the work had no effect. The key is freed when it ends, however it ends. */
    public void release() {
        chosenEnding = EndingKind.RELEASE;
    }

    /** Says that nobody knows the effect. The key is held when it ends, however it ends. */
    public void hold() {
        chosenEnding = EndingKind.ABANDON;
    }

    /**
     * Makes sure that the key is still this attempt's. Call it if time has passed between the claim and the work.
     *
     * @throws RefusedException if it may not be; the attempt has then ended as not started
     */
    public void confirm() {
        Claims.Standing standing = isEnding() ? Claims.Standing.OUSTED : client.claims().confirm(this);
        if (standing != Claims.Standing.OWNER || isLost()) {
            end(EndingKind.NOT_STARTED, null, null, false);
            throw new RefusedException(
                standing == Claims.Standing.OUSTED ? Outcome.IN_FLIGHT : Outcome.STORE_UNAVAILABLE,
                "The claim ran out before its work began.", recordId(), null, null);
        }
    }

    /** Runs work with this as the current attempt, and does not end it. */
    public <T, E extends Throwable> T call(Work<T, E> work) throws E {
        Attempt outer = CURRENT.get();
        CURRENT.set(this);
        try {
            return work.run(this);
        } catch (Throwable error) {
            noteFailure(error);
            throw error;
        } finally {
            CURRENT.set(outer);
        }
    }

    /** Whether the error came out of a guarded call within this work. It then says nothing of the rest of the work. */
    public boolean isFromInnerCall(Throwable error) {
        return error == innerError;
    }

    /** Whether the error says that the work had no effect. */
    public boolean isFreedBy(Throwable error) {
        return !isHeldBy(error)
            && (error instanceof NoEffect && !isFromInnerCall(error) || claim.guard.errors.releases().test(error));
    }

    /** Whether {@link Guard#holdOn} names the error. */
    public boolean isHeldBy(Throwable error) {
        return claim.guard.errors.holds().test(error);
    }

    /** Ends the attempt: the work happened. The result is kept only if it can be replayed equal as that type. */
    public void complete(Object result, Type type) {
        completion(result, type).run();
    }

    /**
     * Ends the attempt: the work happened, and returned nothing. With a store in the process, this does not wait for
     * the write, so a duplicate may still find the work in flight, and a crash just now holds the key.
     */
    public void completeWithoutWaiting() {
        end(EndingKind.COMPLETE, null, null, chosenEnding != null || !(client.claims() instanceof StoreClaims));
    }

    /** Ends the attempt: the work happened, and has no result that could be replayed. */
    public void completeWithoutResult(String why) {
        Log.warn("result not kept", recordId(), why);
        completeWith(null);
    }

    /** Ends the attempt. The key is held unless {@link #isFreedBy} the error. */
    public void fail(Throwable error) {
        boolean isUncertain = true;
        try {
            isUncertain = !isFreedBy(error);
        } finally {
            fail(error, isUncertain);
        }
    }

    /** Ends the attempt. An uncertain failure holds the key, and another frees it. The error may be null. */
    public void fail(Throwable error, boolean isUncertain) {
        noteFailure(error);
        end(isUncertain ? EndingKind.ABANDON : EndingKind.RELEASE, null,
            error == null ? "its transaction did not commit" : error.getClass().getName(), true);
    }

    /** Ends the attempt: the work never began, so the key is as it was before the claim. */
    public void notStarted() {
        noteFailure(null);
        end(EndingKind.NOT_STARTED, null, null, true);
    }

    /** Takes the result as it is now, since the work that follows may change it before its transaction commits. */
    Runnable completion(Object result, Type type) {
        String json = chosenEnding == null ? storable(result, type) : null;
        return () -> completeWith(json);
    }

    void completeWith(String json) {
        end(EndingKind.COMPLETE, json, null, true);
    }

    /** Returns null for a result that cannot be kept. */
    String storable(Object result, Type type) {
        return Results.writeOrLog(client.codec(), result, type, recordId());
    }

    private void end(EndingKind natural, String result, String cause, boolean waits) {
        if (!isEnding.compareAndSet(false, true)) {
            return;
        }
        EndingKind chosen = chosenEnding;
        EndingKind kind = chosen == null ? natural : chosen;
        // Once a step may have had its effect, the key stands for that work. The next call takes it up again.
        if (kind == EndingKind.RELEASE && steps != null && !steps.hadNoEffect()) {
            kind = EndingKind.ABANDON;
        }
        if (kind == EndingKind.ABANDON && steps == null) {
            Log.warn("key held", recordId(), claim.describe() + ", " + (chosen == null ? cause : "hold() was called"));
        }
        if (claim.step != null && number() == 1 && (kind == EndingKind.RELEASE || kind == EndingKind.NOT_STARTED)) {
            claim.step.hadNoEffect();
        }
        if (waits) {
            client.claims().end(this, kind, chosen == null ? result : null);
        } else {
            client.claims().endLater(this, kind);
        }
        ended.complete(null);
    }

    /** A step's error does speak for its call, which knows what its other steps did. */
    private void noteFailure(Throwable error) {
        if (claim.step != null) {
            claim.step.threw();
        } else if (enclosing != null && error != null) {
            enclosing.innerError = error;
        }
    }

    /** Whether this thread is in the work of one of the call's steps. */
    static boolean isInStepOf(Attempt call) {
        for (Attempt attempt = CURRENT.get(); attempt != null; attempt = attempt.enclosing) {
            if (attempt.claim.step != null && attempt.claim.step.call() == call) {
                return true;
            }
        }
        return false;
    }

    boolean isEnding() {
        return isEnding.get();
    }

    String owner() {
        return grant.text("owner");
    }

    ObjectNode identity() {
        return Json.object().put("id", recordId()).put("owner", owner());
    }

    Duration renewalInterval() {
        return lease.dividedBy(3);
    }

    boolean isDue() {
        return Leases.hasPassed(renewalInterval(), renewedAt);
    }

    boolean isStale() {
        return Leases.hasPassed(lease.dividedBy(2), renewedAt);
    }

    boolean hasRunOut() {
        return Leases.hasPassed(lease, renewedAt);
    }

    void renewed(long atNanos) {
        renewedAt = atNanos;
    }

    void lose() {
        if (lost.complete(null)) {
            Log.warn("lease lost", recordId(), claim.describe());
        }
    }
}
