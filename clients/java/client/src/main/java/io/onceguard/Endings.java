package io.onceguard;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** Tells the service how claims ended, and repeats in batches what did not get through. */
final class Endings {
    private static final Duration REPEAT_FOR = Duration.ofHours(1);
    private static final int MOST_UNWRITTEN = 100_000;
    private static final int LARGEST_BODY = 1 << 20;

    private final Transport transport;
    private final Duration timeout;
    private final BlockingQueue<Ending> unwritten = new LinkedBlockingQueue<>(MOST_UNWRITTEN);

    Endings(Transport transport, Duration timeout) {
        this.transport = transport;
        this.timeout = timeout;
    }

    /** A failure to get through is never the caller's error. */
    void write(Ending ending) {
        boolean wasInterrupted = Thread.interrupted();
        for (Ending missed : send(List.of(ending))) {
            missed.log("ending not written yet");
            writeLater(missed);
        }
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }

    void writeLater(Ending ending) {
        if (Leases.hasPassed(REPEAT_FOR, ending.since()) || !unwritten.offer(ending)) {
            ending.log("ending dropped, so the key may be held");
        }
    }

    /** Tries each unwritten ending once, or stops at a batch of which none got through. Says whether all did. */
    synchronized boolean repeat() {
        for (int left = unwritten.size(); left > 0;) {
            List<Ending> batch = takeBatch();
            List<Ending> missed = send(batch);
            missed.forEach(this::writeLater);
            left = missed.size() == batch.size() ? 0 : left - batch.size();
        }
        return unwritten.isEmpty();
    }

    /** Goes on for up to one time-out, and gives up on the rest. */
    void finish() {
        long since = System.nanoTime();
        try {
            while (!repeat() && !Leases.hasPassed(timeout, since)) {
                Thread.sleep(50);
            }
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
        }
        for (Ending ending = unwritten.poll(); ending != null; ending = unwritten.poll()) {
            ending.log("ending dropped, so the key may be held");
        }
    }

    private List<Ending> takeBatch() {
        List<Ending> batch = new ArrayList<>();
        int size = 0;
        for (Ending next = unwritten.peek(); next != null; next = unwritten.peek()) {
            size += next.size();
            if (batch.size() == Transport.LARGEST_BATCH || size > LARGEST_BODY && !batch.isEmpty()) {
                break;
            }
            batch.add(unwritten.remove());
        }
        return batch;
    }

    /** Returns those that are worth another try. */
    private List<Ending> send(List<Ending> batch) {
        ObjectNode request = Json.object();
        ArrayNode list = request.putArray("endings");
        batch.forEach(ending -> list.add(ending.body()));
        Reply reply;
        try {
            reply = transport.post("/endings", request, timeout);
        } catch (RefusedException unavailable) {
            return batch;
        }
        boolean isRejected = reply.status() == 400 || reply.status() == 413;
        if (isRejected && batch.size() > 1) {
            // One result that the service cannot read must not take the others with it.
            return batch.stream().flatMap(ending -> send(List.of(ending)).stream()).toList();
        }
        List<Ending> missed = new ArrayList<>();
        for (int at = 0; at < batch.size(); at++) {
            String status = reply.body().path("endings").path(at).path("status").asText();
            missed.addAll(follow(batch.get(at), isRejected ? "invalid" : status));
        }
        return missed;
    }

    private List<Ending> follow(Ending ending, String status) {
        switch (status) {
            case "ended" -> { }
            case "not_owner" -> {
                if (ending.attempt() != null) {
                    ending.attempt().lose();
                }
            }
            case "invalid" -> {
                if (ending.body().has("result")) {
                    Log.warn("result not kept", ending.attempt().recordId(), "the service refused it");
                    return send(List.of(ending.withoutResult()));
                }
                ending.log("ending refused");
            }
            default -> {
                return List.of(ending);
            }
        }
        return List.of();
    }
}
