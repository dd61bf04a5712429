package io.onceguard;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** The JSON of the claims API. */
final class Json {
    // A result's decimals must pass through unchanged.
    private static final ObjectMapper MAPPER = JsonMapper.builder().nodeFactory(new JsonNodeFactory(true))
        .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS).build();

    private Json() {
    }

    static ObjectNode object() {
        return MAPPER.createObjectNode();
    }

    static JsonNode parse(String json) throws IOException {
        return MAPPER.readTree(json);
    }

    static JsonNode parse(byte[] json) throws IOException {
        return MAPPER.readTree(json);
    }

    /** A result as a later caller will receive it. */
    static String asDelivered(String json) throws IOException {
        return parse(json.getBytes(StandardCharsets.UTF_8)).toString();
    }
}
