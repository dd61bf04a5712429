package io.onceguard.spring;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.onceguard.Onceguard;
import io.onceguard.Outcome;
import io.onceguard.RefusedException;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.UUID;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import java.util.logging.StreamHandler;
import org.junit.jupiter.api.function.Executable;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** Boot applications on one store, which each opens in this process. */
final class Applications {
    static final String STORE = "sqlite:target/records-" + UUID.randomUUID() + ".db?timeout=30s";
    static final Onceguard CLIENT = Onceguard.builder().store(STORE).build();
    private static final HttpClient HTTP = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    @EnableAutoConfiguration
    static class Base {
    }

    private Applications() {
    }

    static ConfigurableApplicationContext start(Class<?>... beans) {
        return builder(WebApplicationType.NONE, beans).run();
    }

    static SpringApplicationBuilder builder(WebApplicationType type, Class<?>... beans) {
        return new SpringApplicationBuilder(Base.class).sources(beans).web(type)
            .properties("onceguard.store=" + STORE)
            .properties("server.address=127.0.0.1", "server.port=0")
            .properties("logging.level.root=off", "spring.main.banner-mode=off")
            // Boot 3 would make a reactive database, and then no data source.
            .properties("spring.autoconfigure.exclude="
                + "org.springframework.boot.autoconfigure.r2dbc.R2dbcAutoConfiguration");
    }

    static HttpResponse<String> post(ConfigurableApplicationContext application, String path, String... headers)
            throws IOException, InterruptedException {
        String port = application.getEnvironment().getProperty("local.server.port");
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
            .POST(HttpRequest.BodyPublishers.noBody());
        return HTTP.send((headers.length == 0 ? request : request.headers(headers)).build(),
            HttpResponse.BodyHandlers.ofString());
    }

    /** What the client logs meanwhile. */
    static String logOf(Executable action) throws Throwable {
        Logger logger = Logger.getLogger("io.onceguard");
        ByteArrayOutputStream lines = new ByteArrayOutputStream();
        Handler handler = new StreamHandler(lines, new SimpleFormatter());
        logger.setLevel(Level.WARNING);
        logger.addHandler(handler);
        try {
            action.execute();
        } finally {
            logger.removeHandler(handler);
            handler.close();
        }
        return lines.toString();
    }

    static void assertRefused(Outcome outcome, Executable call) {
        assertEquals(outcome, assertThrows(RefusedException.class, call).outcome());
    }
}
