package io.onceguard;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Names one piece of work within a group.
 *
 * @param fingerprint the same key with another one is refused; may be null
 * @param labels stored with the claim, for operators to search by
 */
public record Key(String value, String fingerprint, Map<String, String> labels) {
    public Key {
        Objects.requireNonNull(value, "key");
        requireUnicode(value + " " + fingerprint);
        labels = Map.copyOf(labels);
    }

    /** Half a surrogate pair would be sent as "?", and two different texts would become one. */
    static void requireUnicode(String text) {
        if (!StandardCharsets.UTF_8.newEncoder().canEncode(text)) {
            throw new IllegalArgumentException("a key, a fingerprint or a step's name must be valid Unicode");
        }
    }

    public static Key of(String value) {
        return new Key(value, null, Map.of());
    }

    public Key withFingerprint(String text) {
        return new Key(value, text, labels);
    }

    public Key withLabel(String name, String text) {
        Map<String, String> more = new HashMap<>(labels);
        more.put(name, text);
        return new Key(value, fingerprint, more);
    }
}
