package io.onceguard;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * One open store of the native library, with the thread that reads its queue. The store must not be closed while it
 * is used, so it counts its users, and closes when the last has left. Whoever opens it is the first.
 */
final class Engine {
    /** One of the library's operations. With the queue 0, it blocks and returns its answer. */
    interface Operation {
        Native.Answer start(long store, long queue, long tag);
    }

    private final long store;
    private final long queue;
    private final Consumer<String> onLeaseLost;
    private final AtomicLong users = new AtomicLong(1);
    private final AtomicLong lastTag = new AtomicLong();
    private final Map<Long, CompletableFuture<Reply>> asked = new ConcurrentHashMap<>();
    private final Thread reader = new Thread(this::readQueue, "onceguard");

    /** {@code onLeaseLost} gets the claim's owner. */
    Engine(String url, JsonNode options, Consumer<String> onLeaseLost) {
        this.onLeaseLost = onLeaseLost;
        if (url.indexOf('\0') >= 0) {
            throw new StoreOpenException("The store's URL has a NUL in it.", null);
        }
        Native.load();
        long[] opened = new long[1];
        Native.Answer failure = Native.open(bytesOf(url), bytesOf(options.toString()), opened);
        if (failure != null) {
            throw new StoreOpenException("onceguard cannot open its store: " + replyOf(failure).explanation(), null);
        }
        store = opened[0];
        queue = Native.newQueue();
        if (queue == 0) {
            Native.close(store);
            throw new StoreOpenException("onceguard cannot open its store: no file descriptor is left", null);
        }
        Native.watch(store, queue);
        reader.setDaemon(true);
        reader.start();
    }

    static byte[] bytesOf(String text) {
        return text == null ? null : text.getBytes(StandardCharsets.UTF_8);
    }

    /** Returns false if the store is closed. Otherwise the caller may use the methods below until it leaves. */
    boolean enter() {
        return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
    }

    void leave() {
        if (users.decrementAndGet() == 0) {
            // The reader frees the queue, and must not do so during this call.
            synchronized (this) {
                Native.stopQueue(queue);
            }
        }
    }

    /** Waits for the store to be closed, unless somebody still uses it. */
    void awaitClose() throws InterruptedException {
        if (users.get() == 0 && Thread.currentThread() != reader) {
            reader.join();
        }
    }

    /** The operation does its own I/O on this thread, which is the quickest way. */
    Reply run(Operation operation) {
        return replyOf(operation.start(store, 0, 0));
    }

    /** The future completes on the queue's thread. */
    CompletableFuture<Reply> submit(Operation operation) {
        long tag = lastTag.incrementAndGet();
        CompletableFuture<Reply> reply = new CompletableFuture<>();
        asked.put(tag, reply);
        Native.Answer withoutMemory = operation.start(store, queue, tag);
        if (withoutMemory != null) {
            asked.remove(tag).complete(replyOf(withoutMemory));
        }
        return reply;
    }

    Reply check(Duration window) {
        return replyOf(Native.check(store, window.toMillis()));
    }

    long leaseLeft(String owner) {
        return Native.leaseLeft(store, bytesOf(owner));
    }

    boolean flush(Duration timeout) {
        return Native.flush(store, timeout.toMillis());
    }

    private void readQueue() {
        drain();
        Native.close(store);
        // Closing may have logged.
        drain();
        synchronized (this) {
            Native.freeQueue(queue);
        }
    }

    private void drain() {
        while (true) {
            try {
                Native.Answer answer = Native.next(store, queue);
                if (answer == null) {
                    return;
                }
                deliver(answer);
            } catch (RuntimeException | OutOfMemoryError error) {
                Log.LOGGER.log(Level.ERROR, "background work failed", error);
            }
        }
    }

    private void deliver(Native.Answer answer) {
        switch (answer.status()) {
            case Native.LEASE_LOST -> onLeaseLost.accept(answer.owner());
            case Native.LOG -> log(replyOf(answer));
            default -> {
                CompletableFuture<Reply> reply = asked.remove(answer.tag());
                reply.completeAsync(() -> replyOf(answer), Runnable::run);
            }
        }
    }

    private static void log(Reply event) {
        Level level = switch (event.body().path("level").asText()) {
            case "debug" -> Level.DEBUG;
            case "info" -> Level.INFO;
            case "error" -> Level.ERROR;
            default -> Level.WARNING;
        };
        Log.LOGGER.log(level, event.text("message"));
    }

    private static Reply replyOf(Native.Answer answer) {
        try {
            return new Reply(answer.status(), answer.json().length == 0 ? Json.object() : Json.parse(answer.json()),
                answer.retryAfterMillis() == 0 ? null : Duration.ofMillis(answer.retryAfterMillis()));
        } catch (IOException error) {
            throw new RefusedException(Outcome.STORE_UNAVAILABLE, "The store's answer cannot be read.", null, null,
                error);
        }
    }
}
