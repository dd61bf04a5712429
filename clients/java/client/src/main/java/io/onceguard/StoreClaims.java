package io.onceguard;

import static io.onceguard.Engine.bytesOf;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;

/**
 * Claims that the engine decides in this process. It renews leases and repeats endings by itself. A granted claim is
 * one of its users until it ends, so work that outlasts {@link #close} is still recorded.
 */
final class StoreClaims implements Claims {
    // Java 17 has no Thread.isVirtual().
    private static final String VIRTUAL_THREAD = "java.lang.VirtualThread";

    private final Map<String, Attempt> running = new ConcurrentHashMap<>();
    private final Engine engine;
    private final Duration timeout;

    StoreClaims(String url, JsonNode options, Duration timeout) {
        this.timeout = timeout;
        engine = new Engine(url, options, this::lose);
    }

    @Override
    public Reply claim(ObjectNode request, Duration wait) {
        byte[] body = bytesOf(request.toString());
        Engine.Operation claim = (store, queue, tag) -> Native.claim(store, body, queue, tag);
        enter();
        if (!wait.isZero() || isOnVirtualThread()) {
            return unlessFailed(await(engine.submit(claim).whenComplete((reply, error) -> leaveUnlessGranted(reply))));
        }
        Reply reply = null;
        try {
            reply = engine.run(claim);
            return unlessFailed(reply);
        } finally {
            leaveUnlessGranted(reply);
        }
    }

    @Override
    public Standing confirm(Attempt attempt) {
        long left = leaseLeft(attempt);
        return left > 0 ? Standing.OWNER : left == 0 ? Standing.RUN_OUT : Standing.OUSTED;
    }

    @Override
    public void keep(Attempt attempt) {
        running.put(attempt.owner(), attempt);
        // Its loss may have been told before it was listed.
        if (leaseLeft(attempt) < 0) {
            attempt.lose();
        }
    }

    @Override
    public void end(Attempt attempt, EndingKind kind, String result) {
        running.remove(attempt.owner());
        try {
            Reply reply = ask(ending(attempt.recordId(), attempt.owner(), kind, result));
            if (result != null && (reply.status() == 400 || reply.status() == 413)) {
                Log.warn("result not kept", attempt.recordId(), reply.explanation());
                reply = ask(ending(attempt.recordId(), attempt.owner(), kind, null));
            }
            follow(attempt, kind, reply);
        } finally {
            engine.leave();
        }
    }

    @Override
    public void endLater(Attempt attempt, EndingKind kind) {
        running.remove(attempt.owner());
        engine.submit(ending(attempt.recordId(), attempt.owner(), kind, null))
            .whenComplete((reply, error) -> engine.leave()).thenAccept(reply -> follow(attempt, kind, reply));
    }

    @Override
    public void resolve(String id, ObjectNode finding) {
        byte[] body = bytesOf(finding.toString());
        enter();
        try {
            unlessFailed(ask((store, queue, tag) -> Native.resolve(store, bytesOf(id), body, queue, tag)));
        } finally {
            engine.leave();
        }
    }

    @Override
    public boolean isReady() {
        try {
            return check(Duration.ZERO).status() == 204;
        } catch (RefusedException closed) {
            return false;
        }
    }

    @Override
    public void requireFitFor(Duration window) {
        Reply reply = check(window);
        if (reply.status() == 500) {
            throw new StoreOpenException(reply.explanation(), null);
        }
    }

    @Override
    public void flush() {
        if (engine.enter()) {
            try {
                if (!engine.flush(timeout)) {
                    Log.LOGGER.log(Level.WARNING, "endings not written yet, so their keys may be held");
                }
            } finally {
                engine.leave();
            }
        }
    }

    @Override
    public void close() {
        flush();
        engine.leave();
        try {
            engine.awaitClose();
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
        }
    }

    private Reply check(Duration window) {
        enter();
        try {
            // The library can only block for this.
            return isOnVirtualThread()
                ? CompletableFuture.supplyAsync(() -> engine.check(window), task -> new Thread(task).start()).join()
                : engine.check(window);
        } finally {
            engine.leave();
        }
    }

    private long leaseLeft(Attempt attempt) {
        if (!engine.enter()) {
            return -1;
        }
        try {
            return engine.leaseLeft(attempt.owner());
        } finally {
            engine.leave();
        }
    }

    private void enter() {
        if (!engine.enter()) {
            throw Onceguard.closed();
        }
    }

    private void leaveUnlessGranted(Reply reply) {
        if (reply == null || reply.status() != 201) {
            engine.leave();
        }
    }

    /** A virtual thread that blocked in native code would keep its carrier from all the others. */
    private Reply ask(Engine.Operation operation) {
        return isOnVirtualThread() ? engine.submit(operation).join() : engine.run(operation);
    }

    private Reply await(CompletableFuture<Reply> claim) {
        try {
            return claim.get();
        } catch (ExecutionException error) {
            throw (RefusedException) error.getCause();
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
            claim.thenAccept(this::giveBack);
            throw new RefusedException(Outcome.STORE_UNAVAILABLE, "The call was interrupted.", null, null, error);
        }
    }

    /** For a claim whose caller has left. */
    private void giveBack(Reply reply) {
        if (reply.status() == 201) {
            engine.submit(ending(reply.text("id"), reply.text("owner"), EndingKind.NOT_STARTED, null))
                .whenComplete((ended, error) -> engine.leave());
        }
    }

    private void lose(String owner) {
        Attempt attempt = running.get(owner);
        if (attempt != null) {
            attempt.lose();
        }
    }

    private static boolean isOnVirtualThread() {
        return Thread.currentThread().getClass().getName().equals(VIRTUAL_THREAD);
    }

    private static Engine.Operation ending(String id, String owner, EndingKind kind, String result) {
        return (store, queue, tag) ->
            Native.end(store, bytesOf(id), bytesOf(owner), kind.ordinal(), bytesOf(result), queue, tag);
    }

    private static void follow(Attempt attempt, EndingKind kind, Reply reply) {
        switch (reply.status()) {
            case 204 -> { }
            case 409 -> attempt.lose();
            case 503 -> Log.warn("ending not written yet", attempt.recordId(), kind.code());
            default -> Log.warn("ending refused", attempt.recordId(), reply.explanation());
        }
    }

    private static Reply unlessFailed(Reply reply) {
        if (reply.status() == 500) {
            throw new StoreOpenException(reply.explanation(), null);
        }
        if (reply.status() > 500) {
            throw new RefusedException(Outcome.STORE_UNAVAILABLE, reply.explanation(), reply.text("id"),
                reply.retryAfter(), null);
        }
        return reply;
    }
}
