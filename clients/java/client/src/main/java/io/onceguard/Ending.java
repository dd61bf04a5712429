package io.onceguard;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.util.RawValue;

/**
 * What the service must be told of one claim.
 *
 * @param attempt null for a withdrawal, since no grant arrived
 */
record Ending(ObjectNode body, Attempt attempt, int size, long since) {
    private static final int SIZE_WITHOUT_RESULT = 512;

    static Ending of(Attempt attempt, EndingKind kind, String result) {
        ObjectNode body = attempt.identity().put("ending", kind.code());
        if (result != null) {
            body.putRawValue("result", new RawValue(result));
        }
        int size = SIZE_WITHOUT_RESULT + (result == null ? 0 : Results.sizeOf(result));
        return new Ending(body, attempt, size, System.nanoTime());
    }

    static Ending withdrawal(ObjectNode claim) {
        ObjectNode body = Json.object().put("ending", "withdraw").set("claim", claim);
        return new Ending(body, null, Results.sizeOf(body.toString()), System.nanoTime());
    }

    Ending withoutResult() {
        return new Ending(body.deepCopy().without("result"), attempt, SIZE_WITHOUT_RESULT, since);
    }

    void log(String phrase) {
        if (attempt == null) {
            Log.warn(phrase, "a withdrawal", "group " + body.path("claim").path("group").asText());
        } else {
            Log.warn(phrase, attempt.recordId(), body.path("ending").asText());
        }
    }
}
