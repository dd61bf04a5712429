package io.onceguard.spring;

import io.onceguard.StoreOpenException;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import org.springframework.context.ApplicationContext;
import org.springframework.util.StringUtils;

/** Builds the URL of a store from what the application knows of its own Redis or database. */
final class StoreUrl {
    private final String address;
    private final Map<String, String> settings = new LinkedHashMap<>();

    /** The user and the password may be null. */
    StoreUrl(String scheme, String user, String password, String hosts, String path) {
        String login = encode(user) + (StringUtils.hasLength(password) ? ":" + encode(password) : "");
        address = scheme + "://" + (login.isEmpty() ? "" : login + "@") + hosts + path;
    }

    /** Reads {@code onceguard.store}. Settings after {@code redis?} or {@code datasource?} replace the derived ones. */
    static String resolve(String store, ApplicationContext context) {
        String[] parts = store.strip().split("\\?", 2);
        StoreUrl url = switch (parts[0].toLowerCase(Locale.ROOT)) {
            case "redis" -> OwnRedis.of(context).url();
            case "datasource" -> OwnDatabase.urlOf(context);
            default -> null;
        };
        if (url == null) {
            return store;
        }
        if (parts.length == 2) {
            Arrays.stream(parts[1].split("&")).filter(pair -> !pair.isEmpty())
                .forEach(pair -> url.settings.put(pair.split("=")[0], pair));
        }
        return url.address + (url.settings.isEmpty() ? ""
            : url.settings.values().stream().collect(Collectors.joining("&", "?", "")));
    }

    static StoreOpenException cannotDerive(String store, String why, Throwable cause) {
        return new StoreOpenException(
            "onceguard.store is " + store + ", but " + why + ". Set onceguard.store to the store's URL.", cause);
    }

    static String encode(String text) {
        return text == null ? "" : URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20");
    }

    /** Does nothing if the value is null or empty. */
    StoreUrl with(String name, String value) {
        if (StringUtils.hasLength(value)) {
            settings.put(name, name + "=" + encode(value));
        }
        return this;
    }
}
