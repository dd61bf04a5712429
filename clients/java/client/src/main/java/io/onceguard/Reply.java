package io.onceguard;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;

/**
 * An answer of the claims API, from the service or from the engine in this process.
 *
 * @param retryAfter may be null
 */
record Reply(int status, JsonNode body, Duration retryAfter) {
    String text(String field) {
        return body.path(field).textValue();
    }

    /** What went wrong, with the store's own words if there are any. */
    String explanation() {
        String detail = body.path("detail").asText("onceguard answered " + status);
        return text("reason") == null ? detail : detail + " (" + text("reason") + ")";
    }
}
