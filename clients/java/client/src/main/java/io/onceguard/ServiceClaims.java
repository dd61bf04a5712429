package io.onceguard;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.lang.System.Logger.Level;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Claims that the claims service decides, over HTTP. */
final class ServiceClaims implements Claims {
    private static final SecureRandom RANDOM = new SecureRandom();

    private final Transport transport;
    private final Duration timeout;
    private final Leases leases;
    private final Endings endings;
    // One thread each, so that endings that hang delay no renewal.
    private final ScheduledExecutorService timer = Executors.newScheduledThreadPool(2, task -> {
        Thread thread = new Thread(task, "onceguard");
        thread.setDaemon(true);
        return thread;
    });

    ServiceClaims(Transport transport, Duration timeout) {
        this.transport = transport;
        this.timeout = timeout;
        leases = new Leases(transport, timeout);
        endings = new Endings(transport, timeout);
        keepRunning(leases::renewDue);
        keepRunning(endings::repeat);
    }

    @Override
    public Reply claim(ObjectNode request, Duration wait) {
        return send(request, wait, true);
    }

    @Override
    public Standing confirm(Attempt attempt) {
        if (attempt.isStale() && !leases.renew(List.of(attempt), timeout).isEmpty()) {
            return Standing.OUSTED;
        }
        return attempt.hasRunOut() ? Standing.RUN_OUT : Standing.OWNER;
    }

    @Override
    public void keep(Attempt attempt) {
        leases.keep(attempt);
    }

    @Override
    public void end(Attempt attempt, EndingKind kind, String result) {
        leases.drop(attempt);
        endings.write(Ending.of(attempt, kind, result));
    }

    @Override
    public void endLater(Attempt attempt, EndingKind kind) {
        leases.drop(attempt);
        endings.writeLater(Ending.of(attempt, kind, null));
    }

    @Override
    public void resolve(String id, ObjectNode finding) {
        transport.post("/" + id + "/resolve", finding, timeout);
    }

    @Override
    public boolean isReady() {
        try {
            return transport.get("/readyz?store", timeout).status() == 200;
        } catch (RefusedException unavailable) {
            return false;
        }
    }

    @Override
    public void requireFitFor(Duration window) {
        // The service's store is its operator's to choose, and it refuses each claim that the store is unfit for.
    }

    @Override
    public void flush() {
        endings.finish();
    }

    @Override
    public void close() {
        timer.shutdown();
        flush();
    }

    /** A claim whose answer never came may have been granted, or may yet be. Its work never began: withdraw it. */
    private Reply send(ObjectNode request, Duration wait, boolean mayRepeat) {
        byte[] nonce = new byte[16];
        RANDOM.nextBytes(nonce);
        ObjectNode body = request.deepCopy().put("nonce", HexFormat.of().formatHex(nonce));
        try {
            return transport.postOnce("", body, timeout.plus(wait));
        } catch (RefusedException failure) {
            if (mayRepeat && Transport.isBroken(failure)) {
                endings.write(Ending.withdrawal(body));
                return send(request, wait, false);
            }
            if (Transport.mayHaveArrived(failure)) {
                endings.writeLater(Ending.withdrawal(body));
            }
            throw failure;
        }
    }

    private void keepRunning(Runnable task) {
        timer.scheduleWithFixedDelay(() -> {
            // An exception would end the schedule.
            try {
                task.run();
            } catch (RuntimeException error) {
                Log.LOGGER.log(Level.ERROR, "background work failed", error);
            }
        }, 0, 100, TimeUnit.MILLISECONDS);
    }
}
