package io.onceguard;

import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.lang.reflect.Type;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;

/** A result is replayed equal and of the same type, or not at all. */
final class Results {
    /** Its message names the field, and holds no value. */
    static final class NotKept extends Exception {
        private static final long serialVersionUID = 1;

        NotKept(String message, Throwable cause) {
            super(message, cause);
        }
    }

    // The service may hang up on a larger one instead of answering.
    private static final int LARGEST = 1 << 20;

    private Results() {
    }

    static int sizeOf(String json) {
        return json.getBytes(StandardCharsets.UTF_8).length;
    }

    static boolean fits(String json) {
        return sizeOf(json) <= LARGEST;
    }

    /** Returns null for a result that cannot be kept. The work is done all the same. */
    static String writeOrLog(Codec codec, Object result, Type type, String recordId) {
        try {
            return write(codec, result, type);
        } catch (NotKept why) {
            Log.warn("result not kept", recordId, why.getMessage());
            return null;
        }
    }

    /** Rehearses the replay while the result is still at hand to compare it with. */
    private static String write(Codec codec, Object result, Type type) throws NotKept {
        if (result == null) {
            return "null";
        }
        try {
            String json = codec.encode(result);
            if (!fits(json)) {
                throw new NotKept("it is over 1 MiB", null);
            }
            String difference = Difference.between(result, read(codec, Json.asDelivered(json), type));
            if (difference != null) {
                throw new NotKept(difference, null);
            }
            return json;
        } catch (IOException | RuntimeException | StackOverflowError | LinkageError error) {
            throw new NotKept(describe(error), error);
        }
    }

    /** The writer may have been another release, language or version of the class, so nothing stored may get lost. */
    static Object read(Codec codec, String json, Type type) throws NotKept {
        try {
            Object result = codec.decode(json, type);
            String again = codec.encode(result);
            if (!again.equals(json)) {
                Map<String, String> lost = factsOf(json);
                lost.keySet().removeAll(factsOf(again).keySet());
                if (!lost.isEmpty()) {
                    throw new NotKept(lost.values().iterator().next() + " would be lost or changed", null);
                }
            }
            return result;
        } catch (IOException | RuntimeException error) {
            throw new NotKept(describe(error), error);
        }
    }

    private static Map<String, String> factsOf(String json) throws IOException {
        Map<String, String> facts = new LinkedHashMap<>();
        collect(Json.parse(json), "", Difference.ROOT, facts);
        return facts;
    }

    /** Each field that has a value, and each number, with a name for the log. One date has many texts, so no texts. */
    private static void collect(JsonNode node, String path, String name, Map<String, String> facts) {
        if (node.isObject()) {
            node.fieldNames().forEachRemaining(field ->
                collect(node.get(field), path + "/" + field, Difference.within(name, field), facts));
        } else if (node.isArray()) {
            node.forEach(element -> collect(element, path + "[]", name + "[]", facts));
        } else if (!node.isNull()) {
            facts.put(path, name);
            if (node.isNumber()) {
                facts.put(path + "=" + node.decimalValue().stripTrailingZeros(), name);
            }
        }
    }

    /** Jackson's own message would quote the value. */
    private static String describe(Throwable error) {
        String name = Difference.ROOT;
        if (error instanceof JsonMappingException mapping) {
            for (JsonMappingException.Reference step : mapping.getPath()) {
                name = step.getFieldName() == null ? name + "[]" : Difference.within(name, step.getFieldName());
            }
        }
        return name + " does not pass through JSON: " + error.getClass().getSimpleName();
    }
}
