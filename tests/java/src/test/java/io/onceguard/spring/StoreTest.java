package io.onceguard.spring;

import static io.onceguard.spring.Applications.assertRefused;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.onceguard.Attempt;
import io.onceguard.Key;
import io.onceguard.Onceguard;
import io.onceguard.Outcome;
import io.onceguard.StoreOpenException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The engine in this process. */
class StoreTest {
    /** Each class loader of the tests below loads its own copy of this. */
    public static class Program implements Function<String, String> {
        @Override
        public String apply(String store) {
            try (Onceguard client = Onceguard.builder().store(store).build()) {
                return client.guard("loaders").run("key", String.class, Attempt::id);
            }
        }
    }

    /** Loads the client anew, as a restart by devtools or a servlet container does. */
    private static final class Reloading extends URLClassLoader {
        private final boolean hasLibrary;

        Reloading(boolean hasLibrary) {
            super(Stream.of(Onceguard.class, Program.class)
                .map(type -> type.getProtectionDomain().getCodeSource().getLocation()).toArray(URL[]::new));
            this.hasLibrary = hasLibrary;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolves) throws ClassNotFoundException {
            Class<?> loaded = findLoadedClass(name);
            return loaded != null ? loaded
                : name.startsWith("io.onceguard.") ? findClass(name) : super.loadClass(name, resolves);
        }

        @Override
        public URL getResource(String name) {
            return hasLibrary || !name.endsWith(".so") ? super.getResource(name) : null;
        }

        @SuppressWarnings("unchecked")
        String run(String store) throws ReflectiveOperationException {
            return ((Function<String, String>) loadClass(Program.class.getName()).getConstructor().newInstance())
                .apply(store);
        }
    }

    @TempDir
    private Path folder;

    @Test
    void aStoreThatCannotBeOpenedIsNamedWithoutItsPassword() throws IOException {
        Files.writeString(folder.resolve("text.db"), "not a database, though long enough to pass for a header");
        for (String url : List.of("mongodb://ada:secret@127.0.0.1", "redis://:secret@127.0.0.1?colour=red", "",
                "memory\0", "sqlite:" + folder.resolve("no/such.db"), "sqlite:" + folder.resolve("text.db"))) {
            assertThatThrownBy(() -> Onceguard.builder().store(url).build(), url)
                .isInstanceOf(StoreOpenException.class).hasMessageNotContaining("secret");
        }
    }

    @Test
    void settingsOfTheOtherWayAreRefused() {
        assertThatThrownBy(() -> Onceguard.builder().store("memory").url("http://127.0.0.1:1").build())
            .hasMessageContaining("not both");
        assertThatThrownBy(() -> Onceguard.builder().url("http://127.0.0.1:1").namespace("shop").build())
            .hasMessageContaining("go with a store");
    }

    /** The test takes the usual address itself and never answers, so no real service can be there. */
    @Test
    void withNeitherAStoreNorAServiceBothWaysAreNamed() throws IOException {
        assumeTrue(System.getenv("ONCEGUARD_STORE") == null && System.getenv("ONCEGUARD_CLAIMS_URL") == null);
        try (ServerSocket silent = new ServerSocket()) {
            assumeTrue(binds(silent), "another program has the port");
            try (Onceguard client = Onceguard.builder().timeout(Duration.ofMillis(100)).build()) {
                assertThatThrownBy(() -> client.guard("g").claim(Key.of("key")))
                    .hasMessageContainingAll("store(URL)", "onceguard.store", "onceguard serve --claims");
            }
        }
    }

    @Test
    void workThatOutlastsItsClientIsStillRecorded() {
        Onceguard client = Onceguard.builder().store(store()).build();
        Attempt attempt = (Attempt) client.guard("late").claim(Key.of("key"));
        assertTrue(client.isReady());
        client.close();
        client.close();
        assertRefused(Outcome.STORE_UNAVAILABLE, () -> client.guard("late").claim(Key.of("other")));
        attempt.complete("first", String.class);
        assertFalse(client.isReady());
        assertRefused(Outcome.IN_FLIGHT, attempt::confirm);
        try (Onceguard next = Onceguard.builder().store(store()).build()) {
            assertEquals("first", next.guard("late").run("key", String.class, again -> "second"));
        }
    }

    @Test
    void namespacesKeepApartAndResultsAreEncrypted() throws IOException {
        List<String> keys = List.of(Base64.getEncoder().encodeToString(new byte[32]));
        List<Onceguard.Builder> builders = List.of(Onceguard.builder().namespace("a"),
            Onceguard.builder().namespace("b"), Onceguard.builder().namespace("c").formerNamespace("a"));
        assertEquals(List.of("茶😀 secret 0", "茶😀 secret 1", "茶😀 secret 0"), builders.stream().map(builder -> {
            try (Onceguard client = builder.store(store()).encryptionKeys(keys).build()) {
                return client.guard("g").run("😀\0", String.class, work -> "茶😀 secret " + builders.indexOf(builder));
            }
        }).toList());
        try (Stream<Path> files = Files.list(folder)) {
            for (Path file : files.toList()) {
                assertThat(Files.readString(file, StandardCharsets.ISO_8859_1)).doesNotContain("secret");
            }
        }
    }

    @Test
    void eachClassLoaderSharesTheOneEngine() throws Exception {
        String first = new Program().apply(store());
        for (int restart = 0; restart < 2; restart++) {
            try (Reloading loader = new Reloading(true)) {
                assertEquals(first, loader.run(store()));
            }
        }
        assertEquals(1, Files.readAllLines(Path.of("/proc/self/maps")).stream()
            .filter(line -> line.contains("/libonceguard.so")).map(line -> line.substring(line.indexOf('/')))
            .distinct().count());
    }

    @Test
    void withoutTheLibraryItSaysToUseTheService() throws Exception {
        try (Reloading loader = new Reloading(false)) {
            assertThatThrownBy(() -> loader.run("memory")).hasMessageContaining("no native library for linux-")
                .hasMessageContaining("onceguard serve --claims");
        }
    }

    private static boolean binds(ServerSocket socket) {
        try {
            socket.bind(new InetSocketAddress("127.0.0.1", 8082));
            return true;
        } catch (IOException taken) {
            return false;
        }
    }

    private String store() {
        return "sqlite:" + folder.resolve("records.db") + "?timeout=30s";
    }
}
