package io.onceguard;

import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLHandshakeException;

/** JSON over HTTP. No answer, or a 5xx, is a RefusedException. */
final class Transport {
    static final int LARGEST_BATCH = 1000;

    private final String base;
    private final String token;
    private final HttpClient http;
    private final String unreachable;

    /** {@code unreachable} is the message for a service that does not answer. */
    Transport(String url, String token, SSLContext tls, String unreachable) {
        this.unreachable = unreachable;
        this.base = url.strip().replaceAll("/+$", "");
        this.token = token == null ? "" : token.strip();
        if (!base.matches("(?i)https?://.+") || URI.create(base).getHost() == null) {
            throw new IllegalArgumentException("the onceguard URL must be http://HOST:PORT or https://HOST:PORT");
        }
        // HttpRequest would quote a bad one in its error.
        if (!this.token.matches("\\p{Print}*")) {
            throw new IllegalArgumentException("the onceguard token must be printable ASCII");
        }
        // Bodies are only collected into arrays, which is not worth a hop to another thread.
        HttpClient.Builder builder = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY).executor(Runnable::run);
        this.http = (tls == null ? builder : builder.sslContext(tls)).build();
    }

    /** Whether the connection broke, as one does that the service closed while it was idle. */
    static boolean isBroken(RefusedException failure) {
        return failure.getCause() instanceof IOException cause && !(cause instanceof HttpTimeoutException)
            && mayHaveArrived(failure);
    }

    /** Whether the service may have acted on the request, with nobody to hear of it. */
    static boolean mayHaveArrived(RefusedException failure) {
        Throwable cause = failure.getCause();
        return cause != null && !(cause instanceof ConnectException || cause instanceof HttpConnectTimeoutException
            || cause instanceof SSLHandshakeException);
    }

    Reply get(String path, Duration timeout) {
        return send(request(path, timeout).build());
    }

    /** For requests that do no harm twice. */
    Reply post(String path, ObjectNode body, Duration timeout) {
        try {
            return postOnce(path, body, timeout);
        } catch (RefusedException failure) {
            if (!isBroken(failure)) {
                throw failure;
            }
            return postOnce(path, body, timeout);
        }
    }

    Reply postOnce(String path, ObjectNode body, Duration timeout) {
        HttpRequest.Builder request = request("/v1/claims" + path, timeout).header("Content-Type", "application/json");
        return send(request.POST(HttpRequest.BodyPublishers.ofString(body.toString())).build());
    }

    private HttpRequest.Builder request(String path, Duration timeout) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(base + path)).timeout(timeout);
        return token.isEmpty() ? request : request.header("Authorization", "Bearer " + token);
    }

    private Reply send(HttpRequest request) {
        try {
            return read(http.send(request, HttpResponse.BodyHandlers.ofByteArray()));
        } catch (IOException error) {
            throw unavailable(error);
        } catch (InterruptedException error) {
            Thread.currentThread().interrupt();
            throw unavailable(error);
        }
    }

    private Reply read(HttpResponse<byte[]> response) {
        boolean isJson = response.headers().firstValue("Content-Type").orElse("").contains("json");
        Duration retryAfter = response.headers().firstValue("Retry-After").filter(text -> text.matches("\\d{1,9}"))
            .map(text -> Duration.ofSeconds(Long.parseLong(text))).orElse(null);
        Reply reply;
        try {
            reply = new Reply(response.statusCode(), isJson ? Json.parse(response.body()) : Json.object(), retryAfter);
        } catch (IOException error) {
            throw unavailable(error);
        }
        if (reply.status() >= 500) {
            String detail = reply.explanation();
            // Any other comes from a proxy, which cannot know what the service did.
            boolean isOwn = Outcome.STORE_UNAVAILABLE.code().equals(reply.text("code"));
            throw new RefusedException(Outcome.STORE_UNAVAILABLE, detail, reply.text("id"), retryAfter,
                isOwn ? null : new OnceguardException(detail, null));
        }
        return reply;
    }

    private RefusedException unavailable(Exception cause) {
        return new RefusedException(Outcome.STORE_UNAVAILABLE, unreachable, null, null, cause);
    }
}
