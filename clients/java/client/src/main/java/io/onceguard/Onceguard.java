package io.onceguard;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import javax.net.ssl.SSLContext;

/** Makes guards on a store, or on the claims service. Make one for the program; it is safe across threads. */
public final class Onceguard implements AutoCloseable {
    private final Codec codec;
    private final Listener listener;
    private final Claims claims;
    private final Thread atExit;
    private final AtomicBoolean isClosed = new AtomicBoolean();
    private final AtomicReference<String> loggedOutage = new AtomicReference<>();

    private Onceguard(Builder settings) {
        codec = settings.codec == null ? Codec.standard() : settings.codec;
        listener = settings.listener;
        claims = settings.open();
        atExit = new Thread(claims::flush, "onceguard-exit");
        Runtime.getRuntime().addShutdownHook(atExit);
    }

    /**
     * If neither a store nor a URL is given, it takes the service at $ONCEGUARD_CLAIMS_URL, or else the store in
     * $ONCEGUARD_STORE, or else the service at http://127.0.0.1:8082.
     */
    public static Builder builder() {
        return new Builder();
    }

    /** Keys of different groups never meet. */
    public Guard guard(String group) {
        return new Guard(this, group);
    }

    /** Whether the store can be reached now. */
    public boolean isReady() {
        return claims.isReady();
    }

    /**
     * Refuses further calls, and waits up to the time-out for unwritten endings. Work that still runs is recorded when
     * it ends, though on the service its lease is no longer renewed.
     */
    @Override
    public void close() {
        if (isClosed.getAndSet(true)) {
            return;
        }
        claims.close();
        try {
            Runtime.getRuntime().removeShutdownHook(atExit);
        } catch (IllegalStateException exiting) {
            Log.LOGGER.log(Level.DEBUG, "closed during the exit");
        }
    }

    static RefusedException closed() {
        return new RefusedException(Outcome.STORE_UNAVAILABLE, "The client is closed.", null, null, null);
    }

    /** A user is only told to try again, so the cause goes to the log, once for each outage. */
    Reply claim(ObjectNode request, Duration wait) {
        if (isClosed.get()) {
            throw closed();
        }
        try {
            Reply reply = claims.claim(request, wait);
            loggedOutage.lazySet(null);
            return reply;
        } catch (RefusedException outage) {
            if (!outage.getMessage().equals(loggedOutage.getAndSet(outage.getMessage()))) {
                Log.LOGGER.log(Level.WARNING, "calls are refused: " + outage.getMessage());
            }
            throw outage;
        }
    }

    Codec codec() {
        return codec;
    }

    Listener listener() {
        return listener;
    }

    Claims claims() {
        return claims;
    }

    public static final class Builder {
        private static final String USUAL_URL = "http://127.0.0.1:8082";
        private static final String BOTH_WAYS = "No store is named, and no claims service answers at " + USUAL_URL
            + ". Name a store with builder().store(URL), onceguard.store or $ONCEGUARD_STORE. Or start the service "
            + "with `onceguard serve --claims`, and name it with builder().url(URL), onceguard.url or "
            + "$ONCEGUARD_CLAIMS_URL.";

        private final ObjectNode storeOptions = Json.object();
        private String store;
        private String url;
        private String token = System.getenv("ONCEGUARD_CLAIMS_TOKEN");
        private Duration timeout = Duration.ofSeconds(5);
        private SSLContext tls;
        private Codec codec;
        private Listener listener = new Listener() { };

        private Builder() {
        }

        /** Opens this store in the process, such as {@code redis://10.0.0.5} or {@code sqlite:onceguard.db}. */
        public Builder store(String value) {
            store = value;
            return this;
        }

        /** Keeps this deployment's records apart from others in the same store. */
        public Builder namespace(String value) {
            storeOptions.put("namespace", value);
            return this;
        }

        /** The namespace before a change, which may be empty. Its keys still stop their duplicates. */
        public Builder formerNamespace(String value) {
            storeOptions.put("former_namespace", value);
            return this;
        }

        /** Encrypts stored results with the first key. The others are only read with. */
        public Builder encryptionKeys(List<String> keys) {
            keys.forEach(storeOptions.putArray("encryption_keys")::add);
            return this;
        }

        /** Uses the claims service at this URL, in place of a store. */
        public Builder url(String value) {
            url = value;
            return this;
        }

        /** For the service. The default is $ONCEGUARD_CLAIMS_TOKEN. */
        public Builder token(String value) {
            token = value;
            return this;
        }

        /** For each call to the service, and for the endings that are left at the end. A store has its own. */
        public Builder timeout(Duration value) {
            timeout = value;
            return this;
        }

        /** For the service. */
        public Builder tls(SSLContext value) {
            tls = value;
            return this;
        }

        public Builder codec(Codec value) {
            codec = value;
            return this;
        }

        public Builder listener(Listener value) {
            listener = value;
            return this;
        }

        /** @throws StoreOpenException if the store cannot be opened. A server that is down is no such error. */
        public Onceguard build() {
            return new Onceguard(this);
        }

        private Claims open() {
            if (store != null && url != null) {
                throw new IllegalArgumentException("give onceguard either a store or the URL of a service, not both");
            }
            // The service comes first, since $ONCEGUARD_STORE may be there for `onceguard keys` or `onceguard run`.
            String service = store != null || url != null ? url : variable("ONCEGUARD_CLAIMS_URL");
            String own = store != null || service != null ? store : variable("ONCEGUARD_STORE");
            if (own != null) {
                // close() has waited for the endings already.
                return new StoreClaims(own.strip(), storeOptions.deepCopy().put("close_timeout", "100ms"), timeout);
            }
            if (!storeOptions.isEmpty()) {
                throw new IllegalArgumentException(
                    "a namespace and encryption keys go with a store; the claims service has them in its own config");
            }
            return new ServiceClaims(service == null ? new Transport(USUAL_URL, token, tls, BOTH_WAYS)
                : new Transport(service, token, tls, "onceguard cannot be reached."), timeout);
        }

        private static String variable(String name) {
            String value = System.getenv(name);
            return value == null || value.isBlank() ? null : value;
        }
    }
}
