package io.onceguard;

import java.util.Map;

/**
 * What an {@link Asker} is asked: did this attempt have its effect?
 *
 * @param attemptId that attempt's {@link Attempt#id()}
 * @param key its {@link Attempt#key()}
 */
public record Question(String recordId, String attemptId, Map<String, String> labels, String key) {
}
