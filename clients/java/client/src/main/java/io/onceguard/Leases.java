package io.onceguard;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Renews the leases of running attempts. */
final class Leases {
    private final Transport transport;
    private final Duration timeout;
    private final Set<Attempt> running = ConcurrentHashMap.newKeySet();

    Leases(Transport transport, Duration timeout) {
        this.transport = transport;
        this.timeout = timeout;
    }

    static boolean hasPassed(Duration time, long sinceNanos) {
        return Duration.ofNanos(System.nanoTime() - sinceNanos).compareTo(time) >= 0;
    }

    void keep(Attempt attempt) {
        running.add(attempt);
    }

    void drop(Attempt attempt) {
        running.remove(attempt);
    }

    void renewDue() {
        // A call that hangs must not cost the other leases their turn.
        Duration patience = running.stream().map(Attempt::renewalInterval)
            .reduce(timeout, (one, other) -> one.compareTo(other) < 0 ? one : other);
        List<Attempt> due = running.stream().filter(Attempt::isDue).toList();
        for (int start = 0; start < due.size(); start += Transport.LARGEST_BATCH) {
            List<Attempt> batch = due.subList(start, Math.min(due.size(), start + Transport.LARGEST_BATCH));
            // A renewal may cross its own attempt's ending, and that is no loss.
            renew(batch, patience).stream().filter(running::remove).forEach(Attempt::lose);
        }
        running.stream().filter(Attempt::hasRunOut).forEach(Attempt::lose);
    }

    /** Returns the attempts that no longer own their keys. */
    List<Attempt> renew(List<Attempt> attempts, Duration patience) {
        ObjectNode request = Json.object();
        ArrayNode claims = request.putArray("claims");
        attempts.forEach(attempt -> claims.add(attempt.identity()));
        long sentAt = System.nanoTime();
        JsonNode answers;
        try {
            answers = transport.post("/renew", request, patience).body().path("claims");
        } catch (RefusedException unavailable) {
            return List.of();
        }
        List<Attempt> ousted = new ArrayList<>();
        for (int at = 0; at < attempts.size(); at++) {
            String status = answers.path(at).path("status").asText();
            if (status.equals("renewed")) {
                attempts.get(at).renewed(sentAt);
            } else if (status.equals("not_owner")) {
                ousted.add(attempts.get(at));
            }
        }
        return ousted;
    }
}
